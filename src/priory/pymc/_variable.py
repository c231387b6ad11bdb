"""What every distribution shares: its shape, its observations, its support and its start."""

import inspect
import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NoReturn

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.types import Floats
from priory._base.validation import as_count, as_finite, as_numbers, first, place
from priory._models import graph
from priory._models.graph import Value
from priory._models.program import Term
from priory.pymc._expression import (
    Expression,
    Length,
    UnsupportedError,
    apply,
    as_expression,
    lower,
    refuse,
)
from priory.pymc._model import Model, as_dims, current_model


def require(condition: Expression) -> Expression:
    return apply("require", condition)


class Variable(Expression):
    """A random variable. A distribution defines the five methods below, on its `parameters`."""

    is_discrete: ClassVar[bool] = False
    includes_ends: ClassVar[bool] = True
    unsigned: ClassVar[tuple[int, ...]] = ()  # the parameters that must be positive

    @staticmethod
    def parameters(*args: Any, **options: Any) -> tuple[Any, ...]:
        """Take PyMC's arguments, and return the parameters that the other methods take."""
        raise NotImplementedError

    def log_density(self, x: Any, *parameters: Any) -> list[Any]:
        """Return expressions that broadcast, and add up to the log density inside the support."""
        raise NotImplementedError

    def support(self, *parameters: Any) -> tuple[Any, Any]:
        return -np.inf, np.inf

    def typical(self, *parameters: Any) -> Any:
        """Return where PyMC starts a chain, from arrays."""
        return parameters[0]

    def random(self, rng: np.random.Generator, *parameters: Any) -> Any:
        """Return a draw for each entry of the arrays."""
        raise ValueError(f"{self.name!r} is improper, so nothing can be drawn from it")

    def __init__(
        self,
        name: str,
        *args: Any,
        shape: Any = None,
        size: Any = None,
        dims: Any = None,
        observed: Any = None,
        initval: Any = None,
        testval: Any = None,
        model: Model | None = None,
        **options: Any,
    ) -> None:
        self.model, kind = current_model(model, repr(name)), type(self).__name__
        self.model._check_name(name)
        accepted = inspect.signature(self.parameters).parameters
        refuse(f"{kind}({name!r})", {key: None for key in options if key not in accepted})
        if self.is_discrete and observed is None:
            raise UnsupportedError(f"a discrete unknown, such as the {kind} {name!r},")
        if isinstance(initval, str):
            raise UnsupportedError(f"initval={initval!r}, of {name!r},")
        self.label, self.initval = repr(name), testval if initval is None else initval
        self.asked_shape, self.dims = size if shape is None else shape, dims
        try:
            self.arguments = tuple(map(as_expression, self.parameters(*args, **options)))
        except (TypeError, ValueError) as error:
            raise type(error)(f"{kind} {name!r}: {error}") from None
        self.ends = tuple(map(as_expression, self.support(*self.arguments)))
        self.observed = None if observed is None else self._as_observed(observed)
        self.unknown_name, self.log_jacobian = name, as_expression(0)
        self.has_random_ends = not all(end.value.is_constant for end in self.ends)
        super().__init__(lambda value, *_: value, [self._stand_in(name), *self.arguments])
        self._warn_of_outer_product()
        self.terms(True)
        self.model._register(name, self, dims)
        (self.model.free_RVs if observed is None else self.model.observed_RVs).append(self)

    @classmethod
    def dist(cls, *args: Any, **options: Any) -> NoReturn:
        raise UnsupportedError(f"{cls.__name__}.dist")

    def _as_observed(self, observed: Any) -> Expression:
        if isinstance(observed, Expression):
            if not observed.value.is_constant:
                raise UnsupportedError(f"observing {self.label} to equal a random variable")
            return observed
        name = f"the observations of {self.label}"
        gaps = getattr(observed, "isna", lambda: getattr(observed, "mask", False))()
        if np.any(np.asarray(gaps)) or np.isnan(as_numbers(name, observed)).any():
            raise UnsupportedError(f"a missing observation, as in {self.label},")
        if as_finite(name, observed).size == 0:
            raise ValueError(f"{name} are empty")
        return as_expression(observed)

    def stated_shape(self) -> tuple[int, ...] | None:
        """Return the shape that `shape` or `dims` gives today, if either does."""
        if (asked := self.asked_shape) is not None:
            return tuple(
                n.source[0].value.shape[n.source[1]]
                if isinstance(n, Length)
                else as_count(f"a length in the shape of {self.label}", n)
                for n in (asked if np.iterable(asked) else [asked])
            )
        if self.dims is None:
            return None
        unknown = [dim for dim in as_dims(self.dims) if dim not in self.model.coords]
        if unknown and self.observed is None:
            raise KeyError(f"{self.label} has the dimension {unknown[0]!r}, which is not in coords")
        return None if unknown else tuple(len(self.model.coords[d]) for d in as_dims(self.dims))

    def joint_shape(self, *shapes: tuple[int, ...]) -> tuple[int, ...]:
        """Return the shape that these and the parameters broadcast to."""
        every = [*shapes, *(value.shape for value in lower(self.arguments) if value.shape)]
        try:
            return graph.checked_size(np.broadcast_shapes(*every))
        except ValueError:
            listed = " and ".join(map(str, every))
            raise ValueError(f"the shapes of {self.label} do not fit together: {listed}") from None

    def _stand_in(self, name: str) -> Expression:
        """Return what the variable is, in terms of data or of the target's parameters."""
        stated = self.stated_shape()
        if self.observed is not None:
            if stated not in (None, self.observed.value.shape):
                found = self.observed.value.shape
                raise ValueError(f"{self.label} has shape {stated}, and its observations {found}")
            return self.observed
        shape = self.joint_shape(stated or ())
        if stated not in (None, shape):
            raise ValueError(f"{self.label} has shape {stated}, and its parameters {shape}")
        if not self.has_random_ends:
            return Expression(lambda: Value("unknown", shape, (), name))
        self.unknown_name = f"{name}_interval__"
        part = Expression(lambda: Value("unknown", shape, (), self.unknown_name))
        (low, high), (no_low, no_high) = self.ends, self._open_ends()
        if no_low or no_high:
            return high - part if no_low else low + part
        self.log_jacobian = apply("log", high - low)
        return low + (high - low) * part

    def _open_ends(self) -> list[bool]:
        return [end.is_constant and bool(np.isinf(end.detail).all()) for end in lower(self.ends)]

    def _warn_of_outer_product(self) -> None:
        own = self.value.shape
        if (joint := self.joint_shape(own)) != own and math.prod(joint) > math.prod(own):
            shapes = [value.shape for value in lower(self.arguments) if value.shape]
            warn(
                f"{self.label} has observations of shape {own} and parameters of shape "
                f"{', '.join(map(str, shapes))}, which broadcast to {joint}: each observation "
                "counts many times. If that is not meant, flatten the one that is a column",
                PrioryWarning,
            )

    def terms(self, jacobian: bool) -> list[Term]:
        """Return the log density's terms, and refuse what the data alone show to be impossible."""
        x, (low, high) = self.inputs[0], self.ends
        shape = self.joint_shape(x.value.shape)
        if self.observed is None and shape != x.value.shape:
            raise ValueError(f"{self.label} has shape {x.value.shape}, and its parameters {shape}")
        above, below = (low <= x, x <= high) if self.includes_ends else (low < x, x < high)
        inside = [
            c for c, is_open in zip((above, below), self._open_ends(), strict=True) if not is_open
        ]
        if self.is_discrete:
            inside.append(apply("floor", x) == x)
        for value in lower(inside):
            if value.is_constant and not value.detail.all():
                index = first(np.broadcast_to(value.array, shape) == 0)
                raise ValueError(
                    f"{self.label} is observed as {np.broadcast_to(x.eval(), shape)[index]:g}"
                    f"{place(index)}, which is outside the support of a {type(self).__name__}"
                )
        valid = [self.arguments[k] > 0 for k in self.unsigned]
        parts = [*map(require, valid + inside), *self.log_density(x, *self.arguments)]
        values = lower([*map(as_expression, parts), self.log_jacobian * jacobian])
        if any(value.is_constant and not np.isfinite(value.detail).all() for value in values):
            raise ValueError(
                f"the density of {self.label} is zero or undefined whatever the unknowns are; "
                "check that its parameters are in range, and that they allow its observations"
            )
        return [(value, math.prod(shape) / value.size) for value in values]

    def unknown_bounds(self) -> tuple[Floats, Floats]:
        size = self.value.size
        if self.has_random_ends:
            return np.zeros(size), np.full(size, np.inf if any(self._open_ends()) else 1.0)
        low, high = (np.broadcast_to(end.eval(), self.value.shape).ravel() for end in self.ends)
        return low, high

    def start(self, earlier: Mapping[str, Floats], given: Any) -> Floats:
        """Return the unknown's initial value, from those of the `earlier` ones."""
        values = graph.evaluate(lower([*self.ends, *self.arguments]), _as_draws(earlier), 1)
        low, high, *parameters = (np.broadcast_to(v[0], self.value.shape) for v in values)
        given = self.initval if given is None else given
        with np.errstate(all="ignore"):
            x = self.typical(*parameters) if given is None else as_finite(self.label, given)
            if np.size(x) != 1 and np.shape(x) != self.value.shape[-np.ndim(x) :]:
                raise ValueError(f"{self.label} has shape {low.shape}, its start {np.shape(x)}")
            if not np.all((low < x) & (x < high)):
                raise ValueError(
                    f"{self.label} starts at {x}, where its density is zero; set initval"
                )
            if self.has_random_ends:
                no_low, no_high = self._open_ends()
                x = high - x if no_low else x - low if no_high else (x - low) / (high - low)
        return np.broadcast_to(x, self.value.shape)

    def draw(self, rng: np.random.Generator, shape: Sequence[int], values: list[Floats]) -> Floats:
        """Return (draws, *shape), from such arrays of the parameters, which may lack axes."""
        lined_up = (
            v.reshape(len(v), *[1] * (len(shape) + 1 - v.ndim), *v.shape[1:]) for v in values
        )
        parameters = [np.broadcast_to(v, (len(v), *shape)) for v in lined_up]
        try:
            if not all((parameters[k] > 0).all() for k in self.unsigned):
                raise ValueError("a scale or shape is not positive in some draws")
            with np.errstate(all="ignore"):
                return np.asarray(self.random(rng, *parameters))
        except ValueError as error:
            raise ValueError(f"{self.label} cannot be simulated: {error}") from None


def _as_draws(point: Mapping[str, Floats]) -> dict[str, Floats]:
    return {name: np.asarray(value)[None] for name, value in point.items()}
