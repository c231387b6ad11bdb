"""A distribution whose density, cdf and draws are the user's functions."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, as_real, restricted
from priory._distributions.composed import NoDensityError
from priory._distributions.expanded import Expanded
from priory._distributions.supports import REAL, Integers, Support
from priory._graph.array import Expression, Source
from priory._graph.errors import UnsupportedError
from priory._graph.functions import floor, zeros
from priory._graph.inputs import Input
from priory._graph.node import INT, Shape
from priory._graph.record import Record, walk_records
from priory._graph.substitute import Substitution

UserFunction = Callable[..., Any]


class Functions(NamedTuple):
    """Each takes the arguments that PyMC gives it."""

    logp: UserFunction | None = None
    logcdf: UserFunction | None = None
    support_point: UserFunction | None = None
    random: UserFunction | None = None


class Layout(NamedTuple):
    """Where the axes of the arguments and of an event are.

    An argument whose batch would not broadcast to the variable's counts as all core.
    """

    core_ndims: tuple[int, ...]
    event: tuple[int | tuple[int, int], ...]  # each a length, or an argument and its axis


def is_input(record: Record) -> bool:
    """Whether it is a model's variable or data, which a user's function may reach by itself."""
    return record.name is not None or isinstance(record, Source | Input)


def unpadded(values: Array, ndim: int) -> Array:
    """Drop the first axes of length 1 that were added to an array of `ndim` axes."""
    while values.ndim > ndim and values.shape[0] == 1:
        values = values[0, ...]
    return values


def fits(shape: Shape, whole: Shape) -> bool:
    """Whether one shape broadcasts to another."""
    pairs = zip(shape[::-1], whole[::-1], strict=False)
    return len(shape) <= len(whole) and all(own in (1, length) for own, length in pairs)


class _LeftToLogp(Integers):
    """Whole numbers, with no test of each entry: it would repeat a logp that is their sum."""

    def tests(self, x: Expression) -> list[Expression]:
        return []


class Custom(Distribution):
    """`size` holds the lengths of the batch, if they were stated or observed."""

    is_part = False  # of another distribution, which needs a log density for each event

    def __init__(
        self,
        label: str,
        functions: Functions,
        arguments: Iterable[Expression],
        layout: Layout,
        size: tuple[Any, ...] | None,
        is_discrete: bool,
    ) -> None:
        self.label = label
        self.functions = functions
        self.layout = layout
        self.size = size
        self.arguments = tuple(arguments)
        self.is_discrete = is_discrete  # type: ignore[misc]
        # What the functions have reached by themselves, and what stands for it in a copy.
        self.reached: dict[Record, Record] = {}

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return self.arguments

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return self.layout.core_ndims

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        return tuple(n if isinstance(n, int) else shapes[n[0]][n[1]] for n in self.layout.event)

    @property
    def support(self) -> Support:
        if not self.is_discrete or self.event_shape:
            return REAL
        return Integers() if self.functions.logp is None else _LeftToLogp()

    def _called(self, name: str, function: UserFunction, *first: Any) -> Expression:
        result = function(*first, *self.arguments)
        if result is None:
            raise TypeError(f"the {name} function of {self.label} returned None")
        expression = as_real(result)
        given = {x: x for x in (*first, *self.arguments) if isinstance(x, Record)}
        for record in walk_records([expression], stop=lambda x: x in given or is_input(x)):
            if is_input(record) and record not in given:
                self.reached.setdefault(record, record)
        if all(old is new for old, new in self.reached.items()):
            return expression
        rewritten: Expression = Substitution(self.reached | given)(expression)
        return rewritten

    def _typed(self, x: Expression) -> Expression:
        """A count may serve as an index."""
        return x.astype(INT) if self.is_discrete else x

    def log_density(self, x: Expression) -> Expression:
        if self.functions.logp is None:
            raise NoDensityError(f"the density of {self.label}, which has none,", "pass logp=")
        value = self._typed(x)
        terms = self._called("logp", self.functions.logp, value)
        batch = x.node.shape[: x.ndim - len(self.event_shape)]
        is_pointwise = fits(batch, terms.node.shape)
        if self.is_part and not is_pointwise and value in set(walk_records([terms])):
            raise UnsupportedError(
                f"imputing or building on {self.label}, whose logp gives shape "
                f"{terms.node.shape} for values of shape {x.node.shape},",
                "return a term for each value, and not their sum",
            )
        if not isinstance(self.support, _LeftToLogp):
            return terms
        is_whole = floor(x) == x
        return restricted(terms, [is_whole if is_pointwise else is_whole.all()])

    def inner_log_cdf(self, x: Expression) -> Expression:
        if self.functions.logcdf is None:
            raise UnsupportedError(f"the cdf of {self.label}, which has none,", "pass logcdf=")
        return self._called("logcdf", self.functions.logcdf, self._typed(x))

    def support_point(self) -> Expression:
        if self.functions.support_point is None:
            return zeros(self.event_shape)
        batch = self.batch_shape if self.size is None else self.size
        like = self._typed(zeros((*batch, *self.event_shape)))
        return self._called("support_point", self.functions.support_point, like, self.size)

    def _one_draw(self, drawn: Any, shape: Shape) -> Array:
        if isinstance(drawn, Expression):
            raise TypeError(
                f"the random function of {self.label} returned an expression; it must return "
                "numbers, so pass it as dist= instead"
            )
        values = unpadded(np.asarray(drawn), len(shape))
        if values.shape != shape:
            raise ValueError(
                f"its random function returned shape {values.shape}, not {shape}; use the `size` "
                "that it is given, and state the axes of an event with signature="
            )
        return values

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        """Call the user's function once for each draw, since it knows of no axis for them."""
        if (function := self.functions.random) is None:
            raise UnsupportedError(
                f"drawing from {self.label}, which has no way to,", "pass random= or dist="
            )
        count, *batch = size
        shapes = [x.shape[1:] for x in parameters]
        shape = (*batch, *self.event_shape_for(shapes))
        is_implied = np.broadcast_shapes(*self.batch_shapes_for(shapes)) == tuple(batch)
        own_size = None if is_implied and self.size is None else tuple(batch)
        draws = np.empty((count, *shape), INT if self.is_discrete else float)
        for i in range(count):
            own = (
                unpadded(values[i % len(values), ...], argument.ndim)
                for values, argument in zip(parameters, self.arguments, strict=True)
            )
            draws[i] = self._one_draw(function(*own, rng=rng, size=own_size), shape)
        return draws


def as_part(distribution: Distribution) -> Distribution:
    """Return it so that it refuses a logp that is a sum, which the whole would count many times."""
    if isinstance(distribution, Expanded):
        return Expanded(as_part(distribution.inner), distribution.zeros)
    if not isinstance(distribution, Custom):
        return distribution
    part = copy.copy(distribution)
    part.is_part = True
    return part
