"""Fits an estimator's network: its log-likelihood and gradient, Hamiltonian trajectories, and Adam.

Built once for each instruction set and precision. The network is described in
priory/_models/table_network.py, and priory/reference/_table_network.py is this module's twin.
"""

include "blocks.pxi"
include "softmax.pxi"
include "estimator/special.pxi"
include "estimator/survival.pxi"
include "estimator/families.pxi"
include "estimator/sparse.pxi"
include "estimator/likelihood.pxi"
include "estimator/metric.pxi"
include "estimator/dynamics.pxi"
