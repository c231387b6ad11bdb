"""What `priory.pymc` offers for expressions."""

from priory.pymc.math import invlogit, logit

__all__ = ["invlogit", "logit"]
