"""Fits an estimator's network: its log-likelihood and gradient, Hamiltonian trajectories, and Adam.

Built once for each instruction set and precision. The network is described in
priory/_models/table_network.py, and priory/reference/_table_network.py is this module's twin.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, M_SQRT1_2, erfc, exp, isfinite, log, sqrt
from libc.stdint cimport int64_t

from priory._core.arrays cimport checked_data, doubles, flag, integers
from priory._core.simd cimport (
    LANES, REAL_BITS, VECTOR_BYTES, at_least, at_most, bounded_exp, if_equal, if_less, lane_sum,
    lane_sums, positive_log, real, splat, transpose, vabs, vec, vtanh,
)
from priory._core.target cimport Evaluator

import numpy as np

from priory._core.memory import aligned_zeros

cnp.import_array()

include "blocks.pxi"
include "softmax.pxi"
include "estimator/special.pxi"
include "estimator/survival.pxi"
include "estimator/families.pxi"
include "estimator/sparse.pxi"
include "estimator/likelihood.pxi"
include "estimator/metric.pxi"
include "estimator/dynamics.pxi"
