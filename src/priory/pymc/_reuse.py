"""Decides which of a trace's draws a prediction uses, and which variables it draws again."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.types import Array
from priory._distributions.parts import Entries
from priory._graph.array import Source
from priory._graph.numpy_rules import shapes
from priory._graph.record import Record, walk_records
from priory.pymc._draws import Draws
from priory.pymc._groups import as_group
from priory.pymc._model import Model
from priory.pymc._model_data import data_of
from priory.pymc._random import RandomVariable
from priory.pymc._simulation import Simulation
from priory.pymc.exceptions import ImplicitFreezeWarning


def _listed(names: Iterable[Any]) -> str:
    return ", ".join(map(repr, names))


def _unchanged_data(model: Model, draws: Draws) -> set[Record]:
    """Return the `pm.Data` that the trace shows to be as they were when it was sampled."""
    then: dict[Record, Array] = {}
    if "observed_data" in draws.others:
        arrays = as_group(draws.others["observed_data"]).arrays
        for rv in model.observed_RVs:
            if rv.observed is not None and rv.name in arrays:
                then[rv.observed] = arrays[str(rv.name)]
    if "constant_data" in draws.others:
        arrays = as_group(draws.others["constant_data"]).arrays
        then |= {data: arrays[name] for name, data in data_of(model).items() if name in arrays}
    then |= {data: draws.data[name] for name, data in data_of(model).items() if name in draws.data}
    return {
        data
        for data, old in then.items()
        if isinstance(data, Source)
        and np.array_equal(np.atleast_1d(old), np.atleast_1d(data.node.value), equal_nan=True)
    }


def _relabelled(name: str, model: Model, draws: Draws) -> list[str]:
    """Return the dimensions of a variable whose labels are not those in the trace."""
    changed = []
    for dim in model._dims.get(name) or ():
        now = model.coords.get(dim)
        then = draws.group.coords.get(dim)
        if now is None or then is None or now is then:
            continue
        pairs = zip(now, then, strict=False)
        if len(now) != len(then) or not all(_is_same_label(*pair) for pair in pairs):
            changed.append(dim)
    return changed


def _is_same_label(now: Any, then: Any) -> bool:
    """Mixed labels become strings in xarray, and a missing one is not equal to itself."""
    return bool(now == then) or str(now) == str(then)


def _news(
    order: Sequence[Record], kept: Collection[Hashable], unchanged: Collection[Record]
) -> dict[Record, frozenset[str]]:
    """Return the new data and new draws that each record is computed from, by name.

    A variable whose draws are `kept` passes nothing on. Neither does a length, since whether a
    variable's shape still fits is seen directly.
    """
    news: dict[Record, frozenset[str]] = {}
    nothing: frozenset[str] = frozenset()
    for record in order:
        if record.name in kept or record.function in (shapes.length, shapes.size):
            news[record] = nothing
        elif isinstance(record, RandomVariable):
            news[record] = frozenset([record.name or record.label])
        elif isinstance(record, Source):
            is_length = record.name is None and not record.ndim and record.dtype.kind == "i"
            is_old = is_length or record in unchanged
            news[record] = nothing if is_old else frozenset([record.name or "a shared array"])
        else:
            news[record] = nothing.union(*(news[below] for below in record.inputs))
    return news


def _misfits(
    simulation: Simulation, known: dict[Hashable, Array], frozen: Collection[str]
) -> list[str]:
    """Return the variables that new data have resized, and those that depend on one."""
    outdated: set[Record] = set()
    names = []
    for record in simulation.order:
        if record.name in frozen:
            continue
        if not outdated.isdisjoint(record.inputs):
            outdated.add(record)
        if isinstance(record, RandomVariable) and record.name in known:
            fits = simulation.nodes[record].shape == known[record.name].shape[1:]
            if record.follows_data and not fits:
                outdated.add(record)
            if record in outdated:
                names.append(str(record.name))
    return names


def _check_choices(
    model: Model, draws: Draws, sample_vars: Sequence[str], freeze_vars: Sequence[str]
) -> None:
    allowed = {x.name for x in (*model.free_RVs, *model.observed_RVs, *model.deterministics)}
    if wrong := [name for name in sample_vars if name not in allowed]:
        raise ValueError(
            f"sample_vars has {_listed(wrong)}, and takes only random variables and Deterministics"
        )
    traceable = {x.name for x in (*model.free_RVs, *model.deterministics)}
    if wrong := [name for name in freeze_vars if name not in traceable or not draws.has(name)]:
        raise ValueError(
            f"freeze_vars has {_listed(wrong)}, and takes only free variables and Deterministics "
            "whose draws are present in the trace"
        )
    if both := [name for name in freeze_vars if name in sample_vars]:
        raise ValueError(f"{_listed(both)} cannot be in both sample_vars and freeze_vars")


def _warn_of_stale_draws(
    variables: Iterable[RandomVariable],
    news: dict[Record, frozenset[str]],
    model: Model,
    draws: Draws,
) -> None:
    stale = []
    for rv in variables:
        # The gaps in observations are part of a nameless draw, which is not itself a parent.
        whole = rv.distribution.inner if isinstance(rv.distribution, Entries) else rv.distribution
        causes = sorted(frozenset[str]().union(*(news[x] for x in whole.parameters)))
        reasons = [f"depends on {_listed(causes)}"] if causes else []
        if dims := _relabelled(str(rv.name), model, draws):
            reasons.append(f"has new labels along {_listed(dims)}")
        if reasons:
            stale.append(f"{rv.label} ({' and '.join(reasons)})")
    if stale:
        warn(
            f"the trace's draws of {', '.join(stale)} are frozen and used as they are, though what "
            "they depend on has changed, is drawn again, or is not recorded in the trace. Name a "
            "variable in sample_vars to draw it again, or in freeze_vars to keep its draws",
            ImplicitFreezeWarning,
        )


def planned(
    wanted: Sequence[Record],
    model: Model,
    draws: Draws,
    sample_vars: Sequence[str],
    freeze_vars: Sequence[str],
) -> tuple[Simulation, dict[Hashable, Array]]:
    """Return the simulation of some of a model's variables, and the draws that it is to be given.

    A free variable keeps the trace's draws, unless it is in `sample_vars` or they no longer fit.
    A Deterministic is computed again, unless it is in `freeze_vars`, or the user has written to its
    draws and nothing that it depends on is new.
    """
    _check_choices(model, draws, sample_vars, freeze_vars)
    order = walk_records(wanted)
    used = {record.name for record in order} - set(sample_vars)
    kept = [str(rv.name) for rv in model.free_RVs if rv.name in used and draws.has(rv.name)]
    kept += [name for name in freeze_vars if name in used and name not in kept]
    news = _news(order, set(kept), _unchanged_data(model, draws))
    derived = {str(x.name): x for x in model.deterministics if x.name in used}
    edited = [
        name
        for name, x in derived.items()
        if name not in kept
        and not news[x]
        and draws.is_edited(name, model)
        and draws.of(name, model).shape[1:] == x.node.shape
    ]
    known: dict[Hashable, Array] = {name: draws.of(name, model) for name in (*kept, *edited)}
    simulation = Simulation(wanted, known.keys() & derived.keys())
    if dropped := _misfits(simulation, known, freeze_vars):
        known = {name: values for name, values in known.items() if name not in dropped}
        warn(
            f"the trace's draws of {_listed(dropped)} no longer fit the model's shapes, so new "
            "ones are drawn from the prior, given the other variables; to use the trace's, keep "
            "the lengths that it was sampled with, or name them in sample_vars to ask for this",
            PrioryWarning,
        )
    needed = [x for x in simulation.needed(known) if isinstance(x, RandomVariable)]
    implicit = [rv for rv in needed if rv.name in known and rv.name not in freeze_vars]
    _warn_of_stale_draws(implicit, news, model, draws)
    return simulation, known
