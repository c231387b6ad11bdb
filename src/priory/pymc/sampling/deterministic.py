"""The Deterministics of draws that have been made."""

from priory.pymc._pointwise import compute_deterministics

__all__ = ["compute_deterministics"]
