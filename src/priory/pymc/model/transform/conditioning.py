"""Observes a model's variables, intervenes on them, or changes their transforms."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._graph.array import Expression, as_constant, as_expression, holds_expression
from priory._graph.errors import UnsupportedError
from priory._graph.node import FLOAT, walk
from priory._graph.record import Record, walk_records
from priory._graph.substitute import Substitution
from priory.pymc._data import Data, set_data
from priory.pymc._declaration import Declaration
from priory.pymc._model import Model
from priory.pymc._named import Deterministic
from priory.pymc._random import RandomVariable
from priory.pymc._rebuilding import Change, Copy, rebuilt
from priory.pymc._registry import model_of
from priory.pymc._variable import Variable
from priory.pymc.exceptions import ShapeError, ShapeWarning
from priory.pymc.logprob._generated import distribution_of, own_draws
from priory.pymc.model.transform.basic import prune_vars_detached_from_observed
from priory.pymc.model.transform.optimization import freeze_dims_and_data
from priory.pymc.util import makeiter

__all__ = ["change_value_transforms", "do", "observe", "remove_value_transforms"]


def _redeclare(fields: Mapping[str, Any], copy: Copy, x: Any) -> Expression:
    return copy.declare(x, x.declaration._replace(**fields))


def _observe_deterministic(observations: Any, copy: Copy, x: Any) -> Expression:
    rv = x.definition
    if not isinstance(rv, RandomVariable) or model_of(rv):
        draws = own_draws(rv) if any(each.is_random for each in walk_records([rv])) else []
        if not draws or any(map(model_of, draws)):
            raise UnsupportedError(
                f"observing {x.name!r}, which has no noise of its own,",
                "observe a random variable, or make it a function of a .dist()",
            )
        rv = RandomVariable("Derived", distribution_of(rv))
    dims = copy.old._dims.get(x.name)
    return copy.declare(
        x, Declaration(rv.kind, rv.distribution, rv.lengths, rv.is_size, dims, observations)
    )


def observe(model: Model, vars_to_observations: Mapping[Any, Any]) -> Model:
    """Return a model in which some random variables are observed.

    Parameters
    ----------
    model : Model
    vars_to_observations : dict
        Observations for each variable or name. They replace any that it had. A Deterministic may
        be observed if it is a function of a ``.dist()`` whose density `pm.logp` can derive.
        Their shape sets the lengths of the variable's `dims`; give new labels with `set_dim`.

    Returns
    -------
    Model
        A new one; `model` is left as it is.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model() as model:
    ...     _ = pm.Normal("y", pm.Normal("mu"))
    >>> print(pm.find_MAP(model=pm.observe(model, {"y": 3}))["mu"].round(3))
    1.5
    """
    changes: dict[Expression, Change] = {}
    uses = {}
    resized: dict[str, int] = {}
    for key, observations in vars_to_observations.items():
        x = model._member(key)
        if isinstance(x, Variable):
            changes[x] = partial(_redeclare, {"observed": observations, "initval": None})
        elif vars(x).get("kind") == "Deterministic":
            changes[x] = partial(_observe_deterministic, observations)
        else:
            raise ValueError(f"{x.name!r} is neither a random variable nor a Deterministic")
        _check_axes(x, np.shape(observations), "its observations")
        uses[x] = [*x.inputs, *([observations] if isinstance(observations, Record) else [])]
        resized |= _new_lengths(model, x, np.shape(observations))
    changed = rebuilt(model, changes, _in_order(model, uses), resized=resized)
    _warn_of_lost_labels(model, resized)
    return changed


def _new_lengths(model: Model, x: Expression, shape: Sequence[int]) -> dict[str, int]:
    """Return the dimensions of `x` that values of this shape would resize."""
    dims = model._dims.get(str(x.name), ())
    if len(dims) != len(shape):
        return {}
    # A dimension of data is resized with them, by `set_data`.
    of_data = {dim for data in model.data_vars for dim in model._dims.get(str(data.name), ())}
    resizable = model.coords.keys() - model._frozen_dims - of_data
    return {
        dim: int(length)
        for dim, length in zip(dims, shape, strict=True)
        if dim in resizable and length != len(model.coords[dim])
    }


def _warn_of_lost_labels(model: Model, resized: Mapping[str, int]) -> None:
    for dim, length in resized.items():
        # A single label is how a generative model holds the place of rows that are yet to come.
        if dim not in model._unlabelled and len(model.coords[dim]) > 1:
            warn(
                f"the new values change the length of {dim!r} from {len(model.coords[dim])} to "
                f"{length}, so it loses its labels; give the new model others with set_dim",
                ShapeWarning,
            )


def _check_axes(x: Expression, shape: Sequence[int], what: str) -> None:
    """A variable that others use must keep its shape, or they would silently broadcast."""
    if len(shape) < x.ndim:
        raise ShapeError(f"{x.name!r} has shape {x.node.shape}, and {what} {tuple(shape)}")


def _in_order(model: Model, uses: Mapping[Any, Sequence[Record]]) -> list[Expression]:
    """Return the model's parts, each after those it uses, when some use other things than now."""
    order: list[Any] = list(model.named_vars.values())
    order = walk(order, lambda x: uses.get(x, x.inputs))
    earlier: set[Record] = set()
    for record in order:
        for below in uses.get(record, record.inputs):
            if below not in earlier:
                raise ValueError(f"{below.name!r} would depend on one of its own descendants")
        earlier.add(record)
    named = set(model.named_vars.values())
    return [x for x in order if x in named]


def _fitted(x: Expression, intervention: Any, new_lengths: Collection[int]) -> Expression:
    """Return an intervention in the dtype and shape of what it replaces.

    Numbers may instead have the `new_lengths` that data are given at the same time.
    """
    if not holds_expression(intervention):
        intervention = as_constant(f"the intervention on {x.name!r}", intervention)
    value = as_expression(intervention)
    if value.dtype != x.dtype:
        converted = value.astype(x.dtype)
        is_exact = value.node.is_constant and np.array_equal(converted.eval(), value.eval())
        if is_exact or x.dtype == FLOAT:
            value = converted
        elif isinstance(x, Variable) and value.dtype == FLOAT:
            raise TypeError(f"{x.name!r} is discrete, so its intervention must be whole numbers")
    own = value.node.shape
    shape = x.node.shape
    is_resizable = x.follows_data and _is_fixed(value) and len(own) == len(shape)
    if own == shape or (is_resizable and {*own} <= {*shape, *new_lengths}):
        return value
    if own != shape[len(shape) - len(own) :]:
        raise ShapeError(f"{x.name!r} has shape {shape}, and its intervention {own}")
    return as_expression(np.broadcast_to(value, shape))


def _is_fixed(value: Expression) -> bool:
    return value.node.is_constant and not value.follows_data and not _nearest_names(value)


def _nearest_names(value: Expression) -> list[Record]:
    return [x for x in walk_records([value], stop=lambda x: bool(model_of(x))) if model_of(x)]


def _resized_by(model: Model, interventions: Mapping[Expression, Any]) -> dict[str, int]:
    """Return the dimensions that plain numbers resize. Where data change, `set_data` does that."""
    resized: dict[str, int] = {}
    for x, value in interventions.items():
        if isinstance(x, Data) or holds_expression(value):
            return {}
        resized |= _new_lengths(model, x, np.shape(value))
    return resized


def _intervene(value: Expression, copy: Copy, x: Expression) -> Expression:
    name = str(x.name)
    new = copy.new
    if _is_fixed(value):
        return Data(name, value, model=copy.model)
    if any(x is used for used in _nearest_names(value)):
        name = f"do_{name}"
        new = Substitution(copy.new.new | {x: copy.same(x)})
    return Deterministic(name, new(value), copy.model)


def do(
    model: Model,
    vars_to_interventions: Mapping[Any, Any],
    *,
    make_interventions_shared: bool = True,
    prune_vars: bool = False,
) -> Model:
    """Return a model in which some variables are set from outside: the do-operator (Pearl, 2009).

    Parameters
    ----------
    model : Model
    vars_to_interventions : dict
        For each variable or name, numbers, which become `Data`, or an expression, which becomes a
        `Deterministic`. One that uses the variable ``x`` itself is named ``do_x``.
    make_interventions_shared : bool
        Whether `set_data` can change those numbers.
    prune_vars : bool
        Whether to leave out what no observed variable then depends on.

    Returns
    -------
    Model
        A new one; `model` is left as it is.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model() as model:
    ...     _ = pm.Deterministic("y", 2 * pm.Normal("x"))
    >>> print(pm.do(model, {"x": 3})["y"].eval())
    6.0
    """
    changes = {}
    new_data = {}
    uses: dict[Expression, list[Record]] = {}
    given = {model._member(key): value for key, value in vars_to_interventions.items()}
    if resized := _resized_by(model, given):
        _warn_of_lost_labels(model, resized)
        model = rebuilt(model, resized=resized)
        given = {model[str(x.name)]: value for x, value in given.items()}
    new_lengths = {int(n) for x in given if isinstance(x, Data) for n in np.shape(given[x])}
    for x, intervention in given.items():
        value = _fitted(x, intervention, new_lengths)
        if _is_fixed(value):
            # They are set once the model is built, as new lengths may not fit its observations.
            new_data[str(x.name)] = value
            value = as_expression(np.resize(value.eval(), x.node.shape))
        changes[x] = partial(_intervene, value)
        used = _nearest_names(value)
        uses[x] = [each for each in used if each is not x]
        if len(uses[x]) < len(used):
            uses[x] += x.inputs
            warn(
                f"the intervention on {x.name!r} uses that variable, which therefore stays; the "
                f"intervention is named 'do_{x.name}'",
                PrioryWarning,
            )
    changed = rebuilt(model, changes, _in_order(model, uses))
    set_data(new_data, changed)
    if not make_interventions_shared:
        changed = freeze_dims_and_data(changed, [], list(new_data))
    return prune_vars_detached_from_observed(changed) if prune_vars else changed


def change_value_transforms(model: Model, vars_to_transforms: Mapping[Any, Any]) -> Model:
    """Return a model in which some free variables have other transforms.

    Parameters
    ----------
    model : Model
    vars_to_transforms : dict
        For each variable or name, the transform that takes the place of all that it had, or None
        for none.

    Returns
    -------
    Model
        A new one; `model` is left as it is.
    """
    changes = {
        model._free_variable(key): partial(_redeclare, {"default_transform": None, "transform": to})
        for key, to in vars_to_transforms.items()
    }
    return rebuilt(model, changes)


def remove_value_transforms(model: Model, vars: Any = None) -> Model:
    """Return a model in which free variables have no transform.

    Parameters
    ----------
    model : Model
    vars : variable or list of variables, optional
        By default all the free variables.

    Returns
    -------
    Model
        A new one, whose value variables for those are on the variables' own scales.
    """
    chosen = model.free_RVs if vars is None else makeiter(vars)
    return change_value_transforms(model, dict.fromkeys(chosen))
