"""The slice sampler's step."""

from typing import Any

from priory._base.validation import as_finite
from priory.pymc.step_methods.compound import BlockedStep

__all__ = ["Slice"]


class Slice(BlockedStep):
    """Slice sampling of each entry of continuous variables, on the unconstrained scale.

    `w` is the first width of the bracket, which warm-up changes if `tune` is true.
    """

    name = "slice"
    _tuning_options = frozenset({"iter_limit", "max_steps"})

    def __init__(
        self, vars: Any = None, *, w: Any = 1.0, tune: bool = True, **options: Any
    ) -> None:
        super().__init__(vars, **options)
        self.w, self.tune = as_finite("w", w), bool(tune)
        if not (self.w > 0).all():
            raise ValueError(f"w must be positive, got {w!r}")
