"""The forms that draws are held in. They are always in memory."""

from typing import Any

from priory._graph.errors import UnsupportedError
from priory.pymc.backends import arviz, base
from priory.pymc.backends.arviz import predictions_to_inference_data, to_inference_data
from priory.pymc.backends.base import MultiTrace

__all__ = ["MultiTrace", "arviz", "base", "predictions_to_inference_data", "to_inference_data"]


def __getattr__(name: str) -> Any:
    raise UnsupportedError(
        f"pm.backends.{name}", "sample in memory, and then save the result with to_netcdf"
    )
