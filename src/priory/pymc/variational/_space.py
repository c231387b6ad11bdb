"""A model on PyMC's unconstrained scale, where approximations live."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.types import Array, Floats
from priory._base.validation import as_finite
from priory._distributions.base import as_real, restricted
from priory._graph.array import Expression, Operand, as_expression
from priory._graph.interpret import interpret, interpret_draws
from priory._graph.node import DType, Shape, placeholder
from priory._graph.node import variable as variable_node
from priory._graph.substitute import Substitution
from priory.pymc._minibatch import picks_in
from priory.pymc._model import Model
from priory.pymc._starts import initial_values
from priory.pymc._variable import Variable

Replacements = Mapping[Expression, Operand] | None


class Block(NamedTuple):
    """Where a variable lies in a flat vector."""

    name: str
    slice: slice
    shape: Shape
    dtype: DType


def _unconstrained(variable: Variable) -> Expression:
    return variable.scale.to_free(variable) if variable.scale else variable


def ordering_of(variables: Sequence[Variable]) -> dict[str, Block]:
    """Return the blocks of the variables' unconstrained values, laid end to end."""
    blocks = {}
    start = 0
    for variable in variables:
        node = _unconstrained(variable).node
        name = variable.value_name
        blocks[name] = Block(name, slice(start, start + node.size), node.shape, node.dtype)
        start += node.size
    return blocks


def start_of(
    model: Model, variables: Sequence[Variable], start: Mapping[Any, Any] | None, rng: Any
) -> Floats:
    """Return the variables' unconstrained vector at the start, which may be on either scale."""
    by_value_name = {v.value_name: v for v in model.free_RVs}
    given: dict[str, Any] = {}
    for key, value in (start or {}).items():
        name = getattr(key, "name", key)
        if (variable := by_value_name.get(name)) is not None and variable.scale:
            shape = _unconstrained(variable).node.shape
            free = np.broadcast_to(as_finite(f"the start of {name!r}", value), shape)
            given[str(variable.name)] = variable.scale.from_free(free)
        elif name in model.named_vars:
            given[name] = value
        else:
            raise KeyError(f"start has a value for {name!r}, which is not in the model")
    stored = initial_values(model.free_RVs, given, rng)
    point = {v.key: value for v, value in zip(model.free_RVs, stored, strict=True)}
    values = interpret([_unconstrained(v).node for v in variables], point)
    return np.concatenate([value.ravel() for value in values])


def vectors_of(model: Model, variables: Sequence[Variable], trace: Any) -> Floats:
    """Return the variables' unconstrained vector for each draw of a trace, chain by chain."""
    leaves = {v: placeholder(v.node.shape) for v in model.free_RVs}
    posterior = getattr(trace, "posterior", trace)
    draws: dict[Any, Array] = {}
    for variable, leaf in leaves.items():
        try:
            values = np.asarray(posterior[variable.name], float)
        except KeyError:
            raise ValueError(f"the trace has no draws of {variable.label}") from None
        if values.shape[values.ndim - leaf.ndim :] != leaf.shape:
            raise ValueError(f"{variable.label} is {leaf.shape}, and its draws {values.shape}")
        draws[leaf.params[0]] = values.reshape(-1, *leaf.shape)
    new = Substitution({v: as_expression(leaf) for v, leaf in leaves.items()})
    count = len(next(iter(draws.values())))
    blocks = interpret_draws([new(_unconstrained(v)).node for v in variables], draws, count)
    return np.hstack([block.reshape(count, -1) for block in blocks])


class Space:
    """The model's expressions, as functions of `point`: a vector with the blocks of `ordering`."""

    def __init__(
        self, model: Model, ordering: Mapping[str, Block], replacements: Replacements = None
    ) -> None:
        if not fits(model, ordering):
            raise ValueError(
                "the model's free variables are no longer those of the approximation, or have "
                "other shapes; fit it again"
            )
        self.model = model
        ndim = sum(math.prod(block.shape) for block in ordering.values())
        self.point = as_expression(variable_node(os.urandom(16), (ndim,)))
        self.written = Substitution(_checked(replacements))
        self._jacobians: list[Expression] = []
        known = self.written.new
        for observed in model.observed_RVs:
            known.setdefault(observed, self.written(observed.observed))
        for variable in model.free_RVs:
            block = ordering[variable.value_name]
            place = block.slice if block.shape else block.slice.start
            value = free = self.point[place].reshape(block.shape)
            if variable.scale:
                value = self.written(variable.scale.from_free(free))
                self._jacobians.append(self.written(variable.scale.log_jacobian(free)))
            known.setdefault(variable, value)

    def log_density(self, beta: float = 1.0) -> Expression:
        """Return the log posterior density of `point`, with the prior's terms times `beta`."""
        model = self.model
        priors = [
            restricted(v.log_density, v.checks) if v.coordinates.keeps_support else v.log_prob()
            for v in model.free_RVs
        ]
        for variable in (*model.free_RVs, *model.observed_RVs):
            variable._check_data()
        likelihoods = self.written([v.log_prob() for v in model.observed_RVs])
        for variable, terms in zip(model.observed_RVs, likelihoods, strict=True):
            _check_batches(variable, terms)
        prior = _sum([*self.written(priors), *self._jacobians])
        data = _sum([*likelihoods, *self.written(list(model.potentials))])
        return data + (prior if beta == 1 else beta * prior)

    def batch_weight(self) -> Expression:
        """Return the most observations that one in a batch stands for, which is at least 1."""
        weight = as_expression(1.0)
        for variable in self.model.observed_RVs:
            own = self.written(variable._weighted(as_expression(1.0)))
            weight = as_real(np.maximum(weight, own))
        return weight

    def values(self, expressions: Sequence[Expression], points: Floats) -> list[Array]:
        """Return (count, *shape) for each expression, from (count, ndim) points."""
        nodes = [self.written(expression).node for expression in expressions]
        return interpret_draws(nodes, {self.point.node.params[0]: points}, len(points))

    def target_vectors(self, points: Floats) -> Floats:
        """Return the points as vectors of the model's target."""
        stored = self.values([v.coordinates.stored(v) for v in self.model.free_RVs], points)
        return np.hstack([values.reshape(len(points), -1) for values in stored])


def fits(model: Model, ordering: Mapping[str, Block]) -> bool:
    """Whether a model's free variables have the names and shapes of the blocks."""
    own = {name: block.shape for name, block in ordering_of(model.free_RVs).items()}
    return own == {name: block.shape for name, block in ordering.items()}


def _checked(replacements: Replacements) -> dict[Expression, Expression]:
    for key in replacements or {}:
        if not isinstance(key, Expression):
            raise TypeError(f"a key of more_replacements must be part of the model, got {key!r}")
    return {key: as_expression(value) for key, value in (replacements or {}).items()}


def _sum(terms: Sequence[Expression]) -> Expression:
    return sum((as_real(term).sum() for term in terms), as_expression(0.0))


def _check_batches(variable: Variable, terms: Expression) -> None:
    picks = picks_in([terms])
    if picks and variable.declaration.total_size is None:
        warn(
            f"{variable.label} uses a Minibatch and has no total_size, so the fit takes one batch "
            "for all of the data",
            PrioryWarning,
        )
    if len({each.node.size for each in picks}) < len(picks):
        warn(
            f"{variable.label} uses separate Minibatch calls, whose rows do not match; for the "
            "same rows, write x, y = pm.Minibatch(X, Y, batch_size=...)",
            PrioryWarning,
        )
