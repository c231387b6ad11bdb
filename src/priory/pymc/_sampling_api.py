"""What `priory.pymc` offers for sampling."""

from priory.pymc._sampling import NUTS, Metropolis, sample

__all__ = ["NUTS", "Metropolis", "sample"]
