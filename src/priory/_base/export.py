"""Hands draws to ArviZ."""

from collections.abc import Mapping
from typing import Any

from priory._base.types import Array


def to_inference_data(groups: Mapping[str, Mapping[str, Array]], **labels: Any) -> Any:
    """Return ArviZ's container for these groups; `labels` are its `coords` and `dims`."""
    try:
        import arviz
    except ImportError as error:
        raise ImportError("this needs ArviZ; install priory with its `arviz` extra") from error
    plain = {name: dict(group) for name, group in groups.items() if group}
    # Each version accepts the other's form of the call and builds nonsense from it.
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**plain, **labels)
    return arviz.from_dict(plain, **labels)
