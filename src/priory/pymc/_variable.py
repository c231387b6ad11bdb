"""A random variable: a name, a distribution, and perhaps observations."""

import inspect
import math
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cache
from typing import Any, ClassVar, NamedTuple, NoReturn

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.types import Array, Floats
from priory._base.validation import as_count, as_finite, as_numbers, first, place
from priory._distributions.base import Distribution, as_real, restricted
from priory._distributions.supports import Simplex
from priory._distributions.transforms import Ends
from priory._distributions.weights import OnSimplex
from priory._graph.array import Expression, Operand, as_expression, as_of_today, setting
from priory._graph.errors import UnsupportedError, refuse
from priory._graph.node import FLOAT, INT, Node, Shape, checked_size, variable
from priory._graph.ops.elementwise import cast
from priory._graph.ops.movement import broadcast
from priory._graph.record import resolved
from priory._models.graph_target import Factor, Unknown
from priory.pymc._model import Model, as_dims, current_model

# By how much observed shares, rounded to whole percents, may miss a sum of 1.
_ROUNDED_SHARES = 0.02
# A subclass that defined one of these would silently keep its parent's distribution.
_NO_HOOKS = ("parameters", "log_density", "support", "typical", "random")


class Shapes(NamedTuple):
    """Works out a variable's shape, and says what does not fit."""

    label: str
    distribution: Distribution
    parameters: Sequence[Shape]

    @property
    def event(self) -> Shape:
        return self.distribution.event_shape_for(self.parameters)

    def joint(self, *own: Shape) -> Shape:
        """Return the shape that the variable's `own` and its parameters' broadcast to."""
        event, batches = self.event, self.distribution.batch_shapes_for(self.parameters)
        every = [*own, *(batch + event for batch in batches if batch + event)]
        try:
            joint = np.broadcast_shapes(*every)
        except ValueError:
            joint = None
        if joint is None or any(event and shape[-len(event) :] != event for shape in own):
            listed = " and ".join(map(str, every))
            raise ValueError(f"the shapes of {self.label} do not fit together: {listed}")
        checked_size(joint)
        return joint

    def stated(self, lengths: Sequence[Any], is_size: bool) -> Shape:
        """Return the shape that `shape`, `dims` or `size` gives; `size` leaves out an event."""
        shape = tuple(as_count(f"a length in the shape of {self.label}", n) for n in lengths)
        return shape + self.event if is_size else shape

    def of_unknown(self, lengths: Sequence[Any] | None, is_size: bool) -> Shape:
        if lengths is None:
            return self.joint()
        stated = self.stated(lengths, is_size)
        if (joint := self.joint(stated)) != stated:
            raise ValueError(f"{self.label} has shape {stated}, and its parameters {joint}")
        return stated


def _observed_value(observed: Node, is_discrete: bool, *dependencies: Any) -> Node:
    return cast(observed, INT if is_discrete else FLOAT)


def _unknown_value(
    key: Hashable,
    label: str,
    distribution: Distribution,
    parameters: Sequence[Node],
    lengths: Sequence[Any] | None,
    is_size: bool,
    random_ends: tuple[Node, Node] | None,
) -> Node:
    shapes = Shapes(label, distribution, [x.shape for x in parameters])
    leaf = variable(key, shapes.of_unknown(lengths, is_size))
    return leaf if random_ends is None else Ends(*random_ends).place(leaf)


@cache
def _keywords(function: Callable[..., Distribution]) -> Collection[str]:
    return inspect.signature(function).parameters.keys()


class Variable(Expression):
    """A subclass gives `distribution_from`, and the variable takes its arguments after the name."""

    is_discrete: ClassVar[bool] = False

    @staticmethod
    def distribution_from(*args: Any, **options: Any) -> Distribution:
        """Take PyMC's arguments."""
        raise NotImplementedError

    def __init_subclass__(cls) -> None:
        """Show the distribution's own arguments in the signature."""
        for hook in _NO_HOOKS:
            if hook in vars(cls):
                raise UnsupportedError(f"defining {cls.__name__}.{hook} (add a pm.Potential)")
        _, name, _, *shared, _ = inspect.signature(Variable.__init__).parameters.values()
        own = inspect.signature(cls.distribution_from).parameters.values()
        plain = [x.replace(annotation=x.empty) for x in (name, *own, *shared)]
        cls.__signature__ = inspect.Signature(plain)  # type: ignore[attr-defined]

    def __init__(
        self,
        name: str,
        *args: Any,
        shape: int | Sequence[int] | None = None,
        size: int | Sequence[int] | None = None,
        dims: str | Sequence[str] | None = None,
        observed: Operand | None = None,
        initval: Operand | None = None,
        testval: Operand | None = None,
        model: Model | None = None,
        **options: Any,
    ) -> None:
        self.model, kind = current_model(model, repr(name)), type(self).__name__
        self.model._check_name(name)
        accepted = _keywords(self.distribution_from)
        refuse(f"{kind}({name!r})", [key for key in options if key not in accepted])
        if self.is_discrete and observed is None:
            raise UnsupportedError(f"a discrete unknown, such as the {kind} {name!r},")
        if isinstance(initval, str):
            raise UnsupportedError(f"initval={initval!r}, of {name!r},")
        self.name, self.label = name, repr(name)
        self.dims = dims
        self.initval = testval if initval is None else initval
        try:
            self.distribution = self.distribution_from(*args, **options)
            self.event_ndim = len(self.distribution.event_shape)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{kind} {name!r}: {error}") from None
        self.support = self.distribution.support
        self.observed = None if observed is None else self._as_observed(observed)
        self.is_size = shape is None and size is not None
        self.lengths = self._asked_lengths(size if shape is None else shape, dims)
        if self.observed is None:
            self._become_unknown(name)
        else:
            self._become_observed(self.observed)
        self.first_shape = self.node.shape
        self._write_density()
        self._check_data()
        self.model._register_variable(name, self, dims)

    @classmethod
    def dist(cls, *args: Any, **options: Any) -> NoReturn:
        raise UnsupportedError(f"{cls.__name__}.dist")

    def _as_observed(self, observed: Any) -> Expression:
        if isinstance(observed, Expression):
            if not observed.node.is_constant:
                raise UnsupportedError(f"observing {self.label} to equal a random variable")
            return observed
        name = f"the observations of {self.label}"
        gaps = getattr(observed, "isna", lambda: getattr(observed, "mask", False))()
        if np.any(np.asarray(gaps)) or np.isnan(as_numbers(name, observed)).any():
            raise UnsupportedError(f"a missing observation, as in {self.label},")
        if as_finite(name, observed).size == 0:
            raise ValueError(f"{name} are empty")
        return as_expression(observed)

    def _asked_lengths(self, shape: Any, dims: Any) -> tuple[Any, ...] | None:
        """Return the lengths that `shape` or `dims` gives, marked so that they follow the data."""
        if shape is not None:
            is_scalar = not shape.ndim if isinstance(shape, Expression) else not np.iterable(shape)
            return tuple(map(setting, [shape] if is_scalar else shape))
        if dims is None:
            return None
        unknown = [dim for dim in as_dims(dims) if dim not in self.model.coords]
        if unknown and self.observed is None:
            raise KeyError(f"{self.label} has the dimension {unknown[0]!r}, which is not in coords")
        return None if unknown else tuple(setting(self.model._length(d)) for d in as_dims(dims))

    def _become_unknown(self, name: str) -> None:
        ends = self.support.ends()
        self.random_ends = None if all(end.node.is_constant for end in ends) else ends
        self.unknown_name = name if self.random_ends is None else f"{name}_interval__"
        is_simplex = isinstance(self.support, Simplex)
        self.key: Hashable = OnSimplex(name) if is_simplex else self.unknown_name
        distribution = self.distribution
        description = (self.key, self.label, distribution, distribution.parameters)
        super().__init__(
            _unknown_value, (*description, self.lengths, self.is_size, self.random_ends)
        )
        self.model._check_room_for(self)

    def _become_observed(self, observed: Expression) -> None:
        self.key = self.name
        dependencies = self.distribution.parameters, self.lengths
        super().__init__(_observed_value, (observed, self.is_discrete, *dependencies))
        shapes, own = self.shapes(lambda x: x.node), observed.node.shape
        stated = self.stated_shape(shapes, lambda x: x.node)
        if stated not in (None, own):
            raise ValueError(f"{self.label} has shape {stated}, and its observations {own}")
        if math.prod(joint := shapes.joint(own)) > math.prod(own):
            listed = ", ".join(str(shape) for shape in shapes.parameters if shape)
            warn(
                f"{self.label} has observations of shape {own} and parameters of shape {listed}, "
                f"which broadcast to {joint}: each observation counts many times. If that is not "
                "meant, flatten the one that is a column",
                PrioryWarning,
            )

    def shapes(self, node_of: Callable[[Any], Node]) -> Shapes:
        parameters = [node_of(x).shape for x in self.distribution.parameters]
        return Shapes(self.label, self.distribution, parameters)

    def stated_shape(self, shapes: Shapes, node_of: Callable[[Any], Node]) -> Shape | None:
        """Return the shape that `shape`, `size` or `dims` gives today, if any does."""
        if self.lengths is None:
            return None
        return shapes.stated(resolved(self.lengths, node_of), self.is_size)

    def _write_density(self) -> None:
        x = self if self.observed is None else as_real(self.observed)
        self.checks, self.support_tests = self.distribution.checks(), self.support.tests(x)
        self.log_density = self.distribution.log_density(x)

    def _check_data(self) -> None:
        """Refuse what the data alone show to be impossible."""
        if self.observed is not None:
            self._check_observations(self.observed.node.value)
        known = [test.node.value for test in self.checks if test.node.is_constant]
        if self.log_density.node.is_constant:
            known.append(np.isfinite(self.log_density.node.value))
        if not all(holds.all() for holds in known):
            raise ValueError(
                f"the density of {self.label} is zero or undefined whatever the unknowns are; "
                "check that its parameters are in range, and that they allow its observations"
            )

    def _check_observations(self, values: Array) -> None:
        shape = self.shapes(lambda x: x.node).joint(values.shape)
        known = [test.node.value for test in self.support_tests if test.node.is_constant]
        if isinstance(self.support, Simplex):
            known.append(np.abs(values.sum(axis=-1) - 1) <= _ROUNDED_SHARES)
        for is_inside in known:
            if not is_inside.all():
                index = first(~np.broadcast_to(is_inside, shape[: len(shape) - self.event_ndim]))
                event = np.broadcast_to(values, shape)[index]
                raise ValueError(
                    f"{self.label} is observed as {event if self.event_ndim else f'{event:g}'}"
                    f"{place(index)}, which is outside the support of a {type(self).__name__}"
                )

    def factor(self, jacobian: bool) -> Factor:
        """Return the pointwise log density for today's data.

        With `jacobian`, that of a variable whose ends are random is a density of its part.
        """
        self._check_data()
        log_prob = restricted(self.log_density, [*self.checks, *self.support_tests]).node
        if self.observed is not None:
            return Factor(log_prob, log_prob)
        inside = restricted(self.log_density, self.checks).node
        if self.random_ends is None or not jacobian:
            return Factor(log_prob, inside)
        log_width = broadcast(self._ends().log_width(), self.node.shape)
        return Factor(log_prob + log_width, inside + log_width)

    def _ends(self) -> Ends:
        return Ends(*(end.node for end in self.support.ends()))

    def unknown(self) -> Unknown:
        """Return what stands for the variable in the target's vector."""
        shape = self.node.shape
        if self.random_ends is None:
            return Unknown(variable(self.key, shape), self.support.transform(shape))
        return Unknown(variable(self.key, shape), self._ends().transform_of_parts(shape))

    def start_needs(self) -> list[Node]:
        """Return the nodes whose values `start` takes."""
        return [x.node for x in (self.distribution.support_point(), *self.support.ends())]

    def start(self, given: Any, typical: Array, low: Array, high: Array) -> Floats:
        """Return the unknown's initial value."""
        shape, given = self.node.shape, self.initval if given is None else given
        x = typical if given is None else as_finite(self.label, as_of_today(given))
        if given is not None and x.size != 1 and x.shape != shape[len(shape) - x.ndim :]:
            raise ValueError(f"{self.label} has shape {shape}, its start {x.shape}")
        spread = np.broadcast_to(x.reshape(()) if x.size == 1 else x, shape).astype(float)
        is_inside = np.all((low < spread) & (spread < high))
        if isinstance(self.support, Simplex):
            is_inside &= np.allclose(spread.sum(axis=-1), 1)
            spread /= np.where(is_inside, spread.sum(axis=-1, keepdims=True), 1)
        if not is_inside:
            raise ValueError(f"{self.label} starts at {x}, where its density is zero; set initval")
        return spread if self.random_ends is None else self._ends().part_of(spread, low, high)
