"""Gathers draws into a result that ArviZ takes."""

from priory.pymc._conversion import predictions_to_inference_data, to_inference_data

__all__ = ["predictions_to_inference_data", "to_inference_data"]
