"""Predicts from a fitted estimator: every draw's outputs, and mixtures over the draws.

Built once for each instruction set.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport M_SQRT1_2, erfc, exp, sqrt
from libc.stdint cimport int64_t

from priory._core.arrays cimport doubles, integers
from priory._core.simd cimport LANES, at_least, real, splat, vec, vtanh

import numpy as np

from priory._core.memory import aligned_zeros

cnp.import_array()

include "estimator/draws.pxi"
include "estimator/mixtures.pxi"
