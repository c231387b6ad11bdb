"""The mode of a model's posterior, and its curvature."""

from priory.pymc.tuning.scaling import find_hessian, guess_scaling, trace_cov
from priory.pymc.tuning.starting import find_MAP

__all__ = ["find_MAP", "find_hessian", "guess_scaling", "trace_cov"]
