"""The distribution of what a function makes from draws, derived again whenever the data change."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, as_real
from priory._distributions.composed import NoDensityError, has_atoms
from priory._distributions.custom import Custom, Functions, Layout, is_input, unpadded
from priory._distributions.mapped import is_joint
from priory._graph.array import Expression, apply, as_expression
from priory._graph.node import FLOAT, INT, Node, Shape, constant, variable
from priory._graph.numpy_rules import aggregates, shapes
from priory._graph.ops.elementwise import cast
from priory._graph.record import Record, walk_records
from priory._graph.substitute import Substitution
from priory.pymc._random import RandomVariable
from priory.pymc.logprob._derivation import law_of

Size = tuple[int, ...] | None


class Made(NamedTuple):
    """What a recipe gave, and the nameless random variables in it, each after its parameters."""

    expression: Expression
    draws: list[RandomVariable]


def _with_draws(expression: Expression) -> Made:
    return Made(
        expression, [x for x in walk_records([expression]) if isinstance(x, RandomVariable)]
    )


class Recipe:
    """A function of some arguments and a size, with the inputs that it reaches by itself."""

    def __init__(self, function: Callable[..., Any], reached: Sequence[Expression] = ()) -> None:
        self.function = function
        self.reached = tuple(reached)
        self._last: tuple[Hashable, Made] | None = None  # a long scan is slow to write

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe, (self.function, self.reached)

    def called(self, inputs: Sequence[Expression], size: Size) -> Expression:
        """Return the expression, from the arguments and then the other inputs."""
        count = len(inputs) - len(self.reached)
        expression = as_expression(self.function(*inputs[:count], size))
        if self.reached:
            others = dict(zip(self.reached, inputs[count:], strict=True))
            expression = Substitution(others)(expression)
        return expression

    def made(self, inputs: Sequence[Node], size: Size) -> Made:
        key = (tuple(inputs), size)
        last = self._last
        if last is None or last[0] != key:
            last = self._last = (
                key,
                _with_draws(self.called(list(map(as_expression, inputs)), size)),
            )
        return last[1]

    @classmethod
    def traced(
        cls, function: Callable[..., Any], arguments: Sequence[Expression], size: Size
    ) -> "Recipe":
        """Call the function once, to see what it reaches."""
        nodes = tuple(x.node for x in arguments)
        result = function(*map(as_expression, nodes), size)
        if not isinstance(result, Expression):
            raise TypeError(
                f"dist must return a random variable, such as pm.Normal.dist(size=size), and "
                f"returned {result!r}; a function that returns numbers is passed as random="
            )
        reached = filter(is_input, walk_records([result], is_input))
        recipe = cls(function, [x for x in reached if isinstance(x, Expression)])
        if not recipe.reached:
            recipe._last = (nodes, size), _with_draws(result)
        return recipe


def _stand_in(name: str, values: Array, like: Expression) -> Expression:
    """Return an input whose draws, if they differ, are given to a simulation under a name."""
    first = unpadded(values[0, ...], like.ndim)
    if len(values) == 1:
        return as_expression(cast(constant(first), like.dtype))
    stand_in = as_expression(variable(name, first.shape, like.dtype))
    stand_in.name = name
    return stand_in


def _zeros(inputs: Sequence[Node], recipe: Recipe, size: Size) -> Node:
    return shapes.zeros(recipe.made(inputs, size).expression.node.shape)


def _scored(
    x: Node, inputs: Sequence[Node], recipe: Recipe, size: Size, method: str, event_ndim: int
) -> Node:
    law = law_of(*recipe.made(inputs, size))
    score: Node = getattr(law, method)(as_expression(x)).node
    n_summed = event_ndim - len(law.event_shape) if method == "log_prob" else 0
    return aggregates.sum(score, range(-n_summed, 0)) if n_summed > 0 else score


def _support_point(inputs: Sequence[Node], recipe: Recipe, size: Size) -> Node:
    """Return the expression with each draw at its own support point."""
    expression, draws = recipe.made(inputs, size)
    new = Substitution({})
    for rv in draws:
        point = cast(new(rv.distribution).support_point().node, rv.dtype)
        new.new[rv] = as_expression(shapes.full(rv.node.shape, point))
    return cast(new(expression).node, FLOAT)


class Generated(Custom):
    """The user's own `functions` come before those that are derived from the `recipe`.

    After the arguments, its parameters are the recipe's other inputs, and zeros in a draw's shape.
    """

    def __init__(
        self,
        label: str,
        functions: Functions,
        arguments: Sequence[Expression],
        layout: Layout,
        size: tuple[Any, ...] | None,
        recipe: Recipe,
    ) -> None:
        self.recipe = recipe
        self.inputs = (*arguments, *recipe.reached)
        self.stated_event_ndim = len(layout.event)
        self.zeros = apply(_zeros, self.inputs, recipe, size)
        if self.zeros.ndim < len(layout.event):
            raise ValueError(
                f"dist returned shape {self.zeros.node.shape}, and an event has "
                f"{len(layout.event)} axes"
            )
        today = None if size is None else tuple(int(as_expression(n).eval()) for n in size)
        expression, draws = recipe.made([x.node for x in self.inputs], today)
        is_discrete = expression.dtype != FLOAT
        self.has_atoms = False
        self.is_joint = False
        try:
            law = law_of(expression, draws)
        except NoDensityError:
            pass  # it can still be drawn from
        else:
            is_discrete = law.is_discrete
            self.has_atoms = has_atoms(law)
            self.is_joint = is_joint(law) and not layout.event
            if len(law.event_shape) > len(layout.event):  # which axes are a batch is then unknown
                layout = Layout(tuple(x.ndim for x in arguments), law.event_shape)
                self.is_joint = True
        super().__init__(label, functions, arguments, layout, size, is_discrete)

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return *self.inputs, self.zeros

    @property
    def printed(self) -> tuple[Expression, ...]:
        return self.arguments

    @property
    def core_ndims(self) -> tuple[int, ...]:
        others = (x.ndim for x in self.inputs[len(self.arguments) :])
        return *self.layout.core_ndims, *others, len(self.layout.event)

    def batch_shapes_for(self, shapes: Sequence[Shape]) -> list[Shape]:
        return [shapes[-1][: len(shapes[-1]) - len(self.layout.event)]]

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        return shapes[-1][len(shapes[-1]) - len(self.layout.event) :]

    def _derived(self, method: str, x: Expression) -> Expression:
        event_ndim = len(self.layout.event)
        return apply(_scored, x, self.inputs, self.recipe, self.size, method, event_ndim)

    def log_density(self, x: Expression) -> Expression:
        return super().log_density(x) if self.functions.logp else self._derived("log_prob", x)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return super().inner_log_cdf(x) if self.functions.logcdf else self._derived("log_cdf", x)

    def inner_log_survival(self, x: Expression) -> Expression:
        if self.functions.logcdf:
            return super().inner_log_survival(x)
        return self._derived("log_survival", x)

    def inner_quantile(self, share: Expression) -> Expression:
        return self._derived("quantile", share)

    def support_point(self) -> Expression:
        if self.functions.support_point:
            return super().support_point()
        return apply(_support_point, self.inputs, self.recipe, self.size)

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        """Simulate all draws at once. Axes that the function leaves out become more draws."""
        from priory.pymc._simulation import simulate

        inputs: list[Expression] = []
        known: dict[Hashable, Array] = {}
        for place, (values, given) in enumerate(zip(parameters, self.inputs, strict=False)):
            inputs.append(x := _stand_in(f"parameter {place}", values, given))
            if x.name is not None:
                known[x.name] = values.reshape(len(values), *x.node.shape)
        count = size[0]
        shape = size[1:] + self.event_shape_for([parameters[-1].shape])
        batch = shape[: len(shape) - self.stated_event_ndim]
        expression = self.recipe.called(inputs, None if self.size is None else batch)
        if expression.node.shape != shape and self.size is None and not self.is_joint:
            expression = self.recipe.called(inputs, batch)
        own = expression.node.shape
        if own != shape[len(shape) - len(own) :]:
            raise ValueError(f"its dist function returned shape {own}, not {shape}; use its `size`")
        if (copies := math.prod(shape[: len(shape) - len(own)])) > 1:
            known = {key: values.repeat(copies, axis=0) for key, values in known.items()}
        (draws,) = simulate([expression], known, count * copies, rng)
        return draws.reshape(count, *shape).astype(INT if self.is_discrete else FLOAT, copy=False)


class _Written:
    """The function of a recipe whose expression has been written already."""

    def __init__(self, expression: Expression) -> None:
        self.expression = expression

    def __call__(self, size: Size) -> Expression:
        return self.expression


def own_draws(expression: Expression) -> list[RandomVariable]:
    """Return the draws that an expression is a function of: any with no name, or else all."""
    order = walk_records([expression], lambda record: record.is_random)
    every = [x for x in order if isinstance(x, RandomVariable)]
    return [rv for rv in every if rv.name is None] or every


def distribution_of(expression: Expression) -> Distribution:
    """Return the distribution of an expression of its own draws, given all other variables."""
    draws = own_draws(expression)
    nameless = {rv: rv.substituted(lambda x: x) for rv in draws if rv.name is not None}
    written: Expression = Substitution(nameless)(expression)
    own = {nameless.get(rv, rv) for rv in draws}
    for record in walk_records([written], lambda record: record.is_random):
        if not own.isdisjoint(record.inputs):
            own.add(record)

    def is_given(record: Record) -> bool:
        return record not in own and (record.is_random or is_input(record))

    reached = [x for x in walk_records([written], is_given) if is_given(x)]
    recipe = Recipe(_Written(written), [x for x in reached if isinstance(x, Expression)])
    distribution = Generated(repr(expression), Functions(), (), Layout((), ()), None, recipe)
    distribution.log_density(as_real(distribution.zeros))  # refuses what has no density
    return distribution
