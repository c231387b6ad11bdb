"""The slice sampler's step."""

from typing import Any

from priory._base.validation import as_finite
from priory.pymc.step_methods.compound import BlockedStep

__all__ = ["Slice"]


class Slice(BlockedStep):
    """Slice sampling (Neal, 2003) of each entry of continuous variables, one at a time.

    Parameters
    ----------
    vars : variable or list of variables, optional
        By default, all the free variables that the method can update.
    w : float or array_like
        The first width of the bracket on the unconstrained scale, for all entries or for each.
    tune : bool
        Whether warm-up changes it.
    **options
        Those of `BlockedStep`. `iter_limit` and `max_steps` have no effect.
    """

    name = "slice"
    _tuning_options = frozenset({"iter_limit", "max_steps"})

    def __init__(
        self, vars: Any = None, *, w: Any = 1.0, tune: bool = True, **options: Any
    ) -> None:
        super().__init__(vars, **options)
        self.w = as_finite("w", w)
        self.tune = bool(tune)
        if not (self.w > 0).all():
            raise ValueError(f"w must be positive, got {w!r}")
