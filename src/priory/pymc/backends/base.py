"""What ``sample(return_inferencedata=False)`` returns."""

from priory.pymc._multitrace import MultiTrace

__all__ = ["MultiTrace"]
