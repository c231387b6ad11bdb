"""Predicts from a fitted estimator: every draw's outputs, and mixtures over the draws.

Built once for each instruction set.
"""

cimport numpy as cnp

cnp.import_array()

include "estimator/rows.pxi"
include "estimator/draws.pxi"
include "estimator/special.pxi"
include "estimator/moments.pxi"
include "estimator/mixtures.pxi"
