"""Predicts from a fitted estimator: every draw's outputs, and mixtures over the draws.

Built once for each instruction set.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport asinh, isnan, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from priory._core.arrays cimport doubles, integers
from priory._core.simd cimport (
    LANES, VECTOR_BYTES, at_least, at_most, bounded_exp, if_less, positive_log, real, splat, vabs,
    vec, vtanh,
)

import numpy as np

from priory._core.memory import aligned_zeros

cnp.import_array()

include "estimator/rows.pxi"
include "estimator/draws.pxi"
include "estimator/special.pxi"
include "estimator/moments.pxi"
include "estimator/mixtures.pxi"
