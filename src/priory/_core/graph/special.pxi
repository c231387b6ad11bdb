# The special functions of the graph kernel, on float64 vectors. They agree with NumPy and SciPy at
# NaN, infinities, zeros and poles, and are within a few units in the last place elsewhere.
#
# A lane's result never depends on the other lanes: `any_less` only skips work that no lane would
# keep. Spare lanes often hold 0, so 0 is never on a slow path.
#
# A "fit" is the polynomial that interpolates a function at the Chebyshev nodes of an interval,
# worked out to 60 digits. Its error is the largest relative one, before the coefficients are
# rounded.

include "bits.pxi"
include "rounding.pxi"
include "exponential.pxi"
include "logarithm.pxi"
include "power.pxi"
include "trigonometric.pxi"
include "hyperbolic.pxi"
include "error_function.pxi"
include "gamma.pxi"
