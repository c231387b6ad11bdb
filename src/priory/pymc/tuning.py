"""The mode of a model's posterior, and its curvature."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priory._base.types import Array
from priory._graph.errors import refuse
from priory._inference.optimize import find_map
from priory._inference.starts import is_usable
from priory.pymc._model import Model, current_model
from priory.pymc._posterior import named_values
from priory.pymc._starts import jittered

__all__ = ["find_MAP"]


def find_MAP(
    start: Mapping[Any, Any] | None = None,
    *,
    progressbar: bool = True,
    model: Model | None = None,
    **options: Any,
) -> dict[str, Array]:
    """Return each free variable and deterministic at the mode of the posterior."""
    refuse("find_MAP", options)
    model = current_model(model, "find_MAP")
    derived = {node.name for node in model.deterministics}
    start = {key: value for key, value in (start or {}).items() if key not in derived}
    target = model._target(start, jacobian=False)
    centre, rng = target._centre, np.random.default_rng(0)
    initial = jittered(target, centre, rng, 0, False)
    if not is_usable(target._free_evaluator(), centre, True):  # a kink, say
        initial = jittered(target, centre, rng, 10, True)
    mode = find_map(target, initial, rng=0).x
    return named_values([*model.free_RVs, *model.deterministics], target, mode)
