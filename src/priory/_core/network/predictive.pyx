"""Predicts from a fitted estimator: every draw's outputs, and mixtures over the draws.

Built once for each instruction set.
"""

include "estimator/rows.pxi"
include "estimator/draws.pxi"
include "estimator/special.pxi"
include "estimator/moments.pxi"
include "estimator/mixtures.pxi"
