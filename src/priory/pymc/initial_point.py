"""Functions from a seed to a model's initial point."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from priory._base.validation import as_choice, as_random_state
from priory.pymc._model import Model
from priory.pymc._starts import JITTER
from priory.pymc._values import values_at
from priory.pymc.blocking import PointType

__all__ = ["PointType", "StartDict", "make_initial_point_fn", "make_initial_point_fns_per_chain"]

StartDict: TypeAlias = Mapping[Any, Any]


def _point(
    model: Model, given: StartDict, jittered: Sequence[Any], transformed: bool, seed: Any
) -> PointType:
    rng = as_random_state(seed)
    point = model._initial_point(given, rng)
    for variable in jittered:
        name = str(model._value(variable).name)
        point[name] += rng.uniform(-JITTER, JITTER, point[name].shape)
    if transformed:
        return point
    values = values_at(model.replace_rvs_by_values(model.free_RVs), model.value_vars, point)
    return {str(x.name): value for x, value in zip(model.free_RVs, values, strict=True)}


def make_initial_point_fn(
    *,
    model: Model,
    overrides: StartDict | None = None,
    jitter_rvs: Iterable[Any] | None = None,
    default_strategy: str = "support_point",
    return_transformed: bool = True,
) -> Callable[[Any], PointType]:
    """Return a function from a seed to an initial point.

    Parameters
    ----------
    model : Model
    overrides : dict, optional
        Initial values, in place of the variables' own.
    jitter_rvs : set of variables, optional
        The continuous ones among them move by up to 1 on the unconstrained scale.
    default_strategy : {"support_point", "prior"}
        For the variables that have no initial value.
    return_transformed : bool
        Whether the point is on the unconstrained scale.

    Returns
    -------
    callable
        From an int, a Generator or None to a dict with an array for each free variable.
    """
    as_choice("default_strategy", default_strategy, ("support_point", "moment", "prior"))
    unset = [x for x in model.free_RVs if x.declaration.initval is None]
    given = {x.name: default_strategy for x in unset} | model._given_starts(overrides)
    chosen = set(map(model._free_variable, jitter_rvs or ()))
    jittered = [x for x in model.free_RVs if x in chosen and not x.is_discrete]
    return partial(_point, model, given, jittered, return_transformed)


def make_initial_point_fns_per_chain(
    *,
    model: Model,
    overrides: StartDict | Sequence[StartDict | None] | None,
    jitter_rvs: Iterable[Any] | None = None,
    chains: int,
) -> list[Callable[[Any], PointType]]:
    """Return `make_initial_point_fn` for each chain.

    Parameters
    ----------
    model : Model
    overrides : dict, list of dict or None
        Initial values in place of the variables' own, for all chains or for each.
    jitter_rvs : set of variables, optional
        The continuous ones among them move by up to 1 on the unconstrained scale.
    chains : int

    Returns
    -------
    list of callables
        Each is from a seed to a point on the unconstrained scale.
    """
    each = overrides if isinstance(overrides, Sequence) else [overrides] * chains
    if len(each) != chains:
        raise ValueError(f"overrides has {len(each)} entries, and there are {chains} chains")
    return [make_initial_point_fn(model=model, overrides=x, jitter_rvs=jitter_rvs) for x in each]
