"""The functions of `pymc.logprob` that are attributes of `priory.pymc` too."""

from priory.pymc.logprob import icdf, logccdf, logcdf, logp

__all__ = ["icdf", "logccdf", "logcdf", "logp"]
