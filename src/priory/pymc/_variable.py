"""A model's random variable: a name, a distribution, and perhaps observations."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.types import Array
from priory._base.validation import as_finite, first, place
from priory._distributions.base import Distribution, as_real, restricted
from priory._distributions.bijections import Chain
from priory._distributions.composed import NoDensityError
from priory._distributions.docstrings import SUMMARY, inherit_parameters, sections_of
from priory._distributions.supports import Simplex
from priory._graph.array import Expression, Operand, as_expression, setting
from priory._graph.errors import UnsupportedError, refuse
from priory._graph.gaps import refuse_gaps
from priory._graph.ops.reductions import total
from priory._graph.record import Known, Record
from priory._models.graph_target import Factor
from priory.pymc._context import current_model
from priory.pymc._coordinates import (
    Coordinates,
    Scale,
    Untransformed,
    chosen_coordinates,
    default_coordinates,
)
from priory.pymc._declaration import Declaration
from priory.pymc._dimensions import as_dims
from priory.pymc._imputation import has_gaps, impute
from priory.pymc._random import Lengths, RandomVariable, as_lengths
from priory.pymc.distributions._signatures import (
    LENGTHS,
    document_class,
    document_dist,
    document_distribution_from,
    named_parameters,
)
from priory.pymc.util import UNSET

if TYPE_CHECKING:
    from priory.pymc._model import Model

# By how much observed shares, rounded to whole percents, may miss a sum of 1.
_ROUNDED_SHARES = 0.02
# A subclass that defined one of these would silently keep its parent's distribution.
_NO_HOOKS = ("parameters", "log_density", "support", "support_point", "random", "logp", "rv_op")
# Besides `shape` and `size`, the shared keywords that a `Declaration` keeps as they are given.
_KEPT_KEYWORDS = ("dims", "observed", "initval", "transform", "default_transform", "total_size")


@cache
def _keywords(function: Callable[..., Distribution]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def _plain_lengths(lengths: Lengths) -> Lengths:
    """Return numbers and expressions, without the mark that makes them follow the data."""
    if lengths is None:
        return None
    return tuple(length.record if type(length) is Known else length for length in lengths)


def _lengths_of_dims(model: Model, label: str, dims: Any, is_observed: bool) -> Lengths:
    if dims is None:
        return None
    unknown = [dim for dim in as_dims(dims) if dim not in model.coords]
    if unknown and not is_observed:
        raise KeyError(f"{label} has the dimension {unknown[0]!r}, which is not in coords")
    return None if unknown else tuple(setting(model._length(dim)) for dim in as_dims(dims))


class Variable(RandomVariable):
    """The base of the distributions, each of which adds a random variable to a model.

    A subclass gives `distribution_from`, and the variable takes its arguments after the name. For a
    distribution of your own, use `CustomDist`.

    Parameters
    ----------
    *args
        The distribution's parameters.

    Other Parameters
    ----------------
    **options
        The distribution's parameters, by name.
    """

    coordinates: Coordinates  # of a free variable alone
    scale: Scale | None = None  # PyMC's transform, if the variable is free and has one

    @staticmethod
    def distribution_from(
        *args: Any, shape: Lengths = None, size: Lengths = None, **options: Any
    ) -> Distribution:
        """Return the nameless distribution that PyMC's arguments describe.

        Each subclass defines it, with `shape` and `size` only if it needs them, as a random walk
        needs its length.

        Parameters
        ----------
        *args
            The distribution's parameters.
        shape : tuple, optional
            The lengths (numbers or expressions) that `shape`, `dims` or the observations state.
        size : tuple, optional
            The lengths that `size` states.
        **options
            The distribution's parameters, by name.

        Returns
        -------
        Distribution
            Its density, support and way of drawing, which no model holds.
        """
        raise NotImplementedError

    def __init_subclass__(cls) -> None:
        """Show the distribution's own arguments in the signatures and docstrings."""
        for hook in _NO_HOOKS:
            if hook in vars(cls):
                raise UnsupportedError(f"defining {cls.__name__}.{hook}", "use pm.CustomDist")
        if "distribution_from" in vars(cls):
            _document(cls)
        else:
            inherit_parameters(cls)

    def __new__(cls, *args: Any, observed: Any = None, **options: Any) -> Any:
        """Where observations are missing, the result is a Deterministic that joins two parts."""
        if observed is None or not has_gaps(observed):
            return super().__new__(cls)
        return impute(*cls._read(*args, observed=observed, **options), Variable.declared)

    def __init__(
        self,
        name: str,
        *args: Any,
        shape: int | Sequence[int] | None = None,
        size: int | Sequence[int] | None = None,
        dims: str | Sequence[str] | None = None,
        observed: Operand | None = None,
        initval: Operand | str | None = None,
        testval: Operand | None = None,
        transform: Any = UNSET,
        default_transform: Any = UNSET,
        total_size: Any = None,
        model: Model | None = None,
        **options: Any,
    ) -> None:
        options |= {"shape": shape, "size": size, "dims": dims, "observed": observed}
        options |= {"initval": initval, "testval": testval, "total_size": total_size}
        options |= {"transform": transform, "default_transform": default_transform}
        self._declare(*self._read(name, *args, model=model, **options))

    @classmethod
    def _read(
        cls, name: str, *args: Any, model: Model | None = None, **options: Any
    ) -> tuple[Model, str, Declaration]:
        """Return what a call of the class asks for."""
        model = current_model(model, repr(name))
        model._check_name(model.name_for(name))
        shape = options.pop("shape", None)
        size = options.pop("size", None)
        testval = options.pop("testval", None)
        general = {key: options.pop(key) for key in _KEPT_KEYWORDS if key in options}
        if general.get("initval") is None:
            general["initval"] = testval
        dims = general.get("dims")
        observed = general.get("observed")
        is_size = shape is None and size is not None
        lengths = as_lengths(size if is_size else shape)
        if lengths is None:
            lengths = _lengths_of_dims(model, repr(name), dims, observed is not None)
        stated = None if is_size else lengths
        if stated is None and observed is not None and "shape" in _keywords(cls.distribution_from):
            stated = as_lengths(np.shape(observed))
        label = f"{cls.__name__} {name!r}"
        distribution = cls._distribution(label, args, options, stated, lengths if is_size else None)
        return model, name, Declaration(cls.__name__, distribution, lengths, is_size, **general)

    @classmethod
    def _distribution(
        cls,
        label: str,
        args: tuple[Any, ...],
        options: dict[str, Any],
        shape: Lengths,
        size: Lengths,
    ) -> Distribution:
        accepted = _keywords(cls.distribution_from)
        if not any(x.kind is x.VAR_KEYWORD for x in accepted.values()):
            refuse(label, [key for key in options if key not in accepted])
        if "shape" in accepted:
            options = options | {"shape": _plain_lengths(shape)}
        if "size" in accepted:
            options = options | {"size": _plain_lengths(size)}
        try:
            distribution = cls.distribution_from(*args, **options)
            _ = distribution.event_shape
        except (TypeError, ValueError) as error:
            raise type(error)(f"{label}: {error}") from None
        return distribution

    @classmethod
    def dist(cls, *args: Any, shape: Any = None, size: Any = None, **options: Any) -> Any:
        """Return the distribution as a random variable that has no name and is in no model.

        Parameters
        ----------
        *args
            The distribution's parameters, as for the class.
        shape, size : int or tuple of int, optional
            The shape of a draw, or that shape without the axes of one event. Pass at most one.
        **options
            The distribution's parameters, by name.

        Returns
        -------
        RandomVariable
            For `draw`, `logp` and the like, or as a part of another distribution.

        Examples
        --------
        >>> import priory.pymc as pm
        >>> pm.draw(pm.Normal.dist(0, 1, shape=3), draws=5).shape
        (5, 3)
        """
        if shape is not None and size is not None:
            raise ValueError(f"{cls.__name__}.dist was given both shape and size; pass one")
        if misplaced := options.keys() & {"dims", "observed", "initval", "transform"}:
            key = min(misplaced)
            raise TypeError(f"{cls.__name__}.dist takes no {key}=; only a model's variable does")
        label = f"{cls.__name__}.dist"
        distribution = cls._distribution(label, args, options, as_lengths(shape), as_lengths(size))
        lengths = as_lengths(size if shape is None else shape)
        return RandomVariable(cls.__name__, distribution, lengths, size is not None)

    @classmethod
    def declared(cls, model: Model, name: str, declaration: Declaration) -> Self:
        """Add a variable to a model, from a distribution that has already been made.

        Parameters
        ----------
        model : Model
            The model that gains the variable.
        name : str
            The variable's name, without the model's prefix.
        declaration : Declaration
            The distribution, and the keywords that all distributions share.

        Returns
        -------
        Variable
            An instance of this class.
        """
        variable = object.__new__(cls)
        variable._declare(model, name, declaration)
        return variable

    def _declare(self, model: Model, name: str, declaration: Declaration) -> None:
        name = model.name_for(name)
        self.model = model
        self.name = name
        self.dims = declaration.dims
        kind, distribution, lengths, is_size, *_ = declaration
        self._describe(kind, repr(name), distribution, lengths, is_size)
        self.support = distribution.support
        if declaration.observed is None:
            self._become_unknown(name, declaration)
        else:
            self.observed = self._as_observed(declaration.observed)
            self._become_observed(self.observed)
        self.declaration = declaration._replace(observed=self.observed)
        self._point = as_real(self if self.observed is None else self.observed)
        self.support_tests = self.support.tests(self._point)
        with suppress(NoDensityError):  # it can still be drawn from
            self._check_data()
        model._register_variable(name, self, self.dims)

    @cached_property
    def log_density(self) -> Expression:
        """The log density where the value is in the support and the parameters are in range."""
        return self.distribution.log_density(self._point)

    @property
    def draw_key(self) -> str:
        return str(self.name)

    @property
    def value_name(self) -> str:
        """PyMC's name for a free variable on its unconstrained scale, such as ``sigma_log__``."""
        return f"{self.name}_{self.scale.bijection.name}__" if self.scale else str(self.name)

    def substituted(self, new: Callable[[Any], Any]) -> Record:
        """Return a new draw, in no model, whose parameters have been replaced.

        Parameters
        ----------
        new : callable
            Returns the replacement of an expression, or of a structure that holds some.

        Returns
        -------
        RandomVariable
            It has no name. For an observed variable, it has the shape of the observations.
        """
        lengths = new(self.lengths if self.observed is None else as_lengths(self.observed.shape))
        is_size = self.is_size and self.observed is None
        return RandomVariable(self.kind, new(self.distribution), lengths, is_size)

    def _become_unknown(self, name: str, declaration: Declaration) -> None:
        if declaration.total_size is not None:
            raise ValueError(f"{self.label} has total_size=, which is for observed variables")
        first_map = declaration.default_transform
        second_map = declaration.transform
        if second_map is None and first_map is UNSET:  # how PyMC once turned a transform off
            first_map = None
        is_default = first_map is UNSET and second_map is UNSET
        both: list[Any] = [
            self.support.bijection() if first_map is UNSET else first_map,
            second_map,
        ]
        maps = [each for each in both if each is not None and each is not UNSET]
        for each in maps:
            if not hasattr(each, "backward"):
                raise TypeError(f"the transform of {self.label} must be a Transform, got {each!r}")
        if maps and self.is_discrete:
            raise ValueError(f"{self.label} is discrete, and so cannot have a transform")
        if maps:
            inputs = (None, None, *self.distribution.parameters)
            self.scale = Scale(maps[0] if len(maps) == 1 else Chain(maps), inputs)

        if self.scale is None:
            self.coordinates = Untransformed(name, self._leaf, self.is_discrete)
        elif is_default:
            self.coordinates = default_coordinates(name, self._leaf, self.support)
        else:
            self.coordinates = chosen_coordinates(name, self._leaf, self.scale)
        self.key = self.coordinates.key
        self._take_value(self.coordinates.value)
        self.model._check_room_for(self)

    def _as_observed(self, observed: Any) -> Expression:
        if isinstance(observed, Expression):
            if not observed.node.is_constant:
                raise TypeError(
                    f"{self.label} is observed to equal a random variable; observations must be "
                    "data, so add pm.Potential(name, pm.logp(distribution, value)) instead"
                )
            return observed
        name = f"the observations of {self.label}"
        if as_finite(name, observed).size == 0:
            warn(f"{name} are empty, so they leave the prior as it is", PrioryWarning)
        return as_expression(observed)

    def _become_observed(self, observed: Expression) -> None:
        self.key = self.name
        self._take_value(observed)
        shapes = self.shapes(lambda x: x.node)
        own = observed.node.shape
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

    def _check_data(self) -> None:
        """Refuse what the data alone show to be impossible."""
        given = [] if self.observed is None else [self.observed]
        refuse_gaps(self.label, [*self.distribution.parameters, *given])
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
                    f"{place(index)}, which is outside the support of a {self.kind}"
                )

    def _weighted(self, terms: Expression) -> Expression:
        """Scale the terms of a batch of observations up to `total_size`."""
        sizes = self.declaration.total_size
        if sizes is None:
            return terms
        sizes = list(sizes) if isinstance(sizes, list | tuple) else [sizes]
        # Sizes before an ellipsis are of the first axes, and those after it of the last.
        cut = sizes.index(Ellipsis) if Ellipsis in sizes else len(sizes)
        axes = [*range(cut), *range(cut + 1 - len(sizes), 0)]
        for axis, size in zip(axes, (n for n in sizes if n is not Ellipsis), strict=True):
            if size is not None:
                terms = terms * (as_expression(size) / self.shape[axis])
        return terms

    def log_prob(self) -> Expression:
        """Return the log density at the variable's value or observations, on the user's scale.

        Returns
        -------
        Expression
            A term for each event, which is -inf if that is impossible. The terms are scaled up to
            any `total_size`.
        """
        return self._weighted(restricted(self.log_density, [*self.checks, *self.support_tests]))

    def factor(self, jacobian: bool) -> Factor:
        """Return the terms of the log density for today's data.

        Parameters
        ----------
        jacobian : bool
            Whether they are a density of what the target's vector holds for the variable, and not
            of its value.

        Returns
        -------
        Factor
            The terms with every test of the support, and without those that the variable's
            coordinates make needless.
        """
        self._check_data()
        log_prob = self.log_prob()
        if self.observed is not None:
            return Factor(log_prob.node, log_prob.node)
        coordinates = self.coordinates
        inside = (
            restricted(self.log_density, self.checks) if coordinates.keeps_support else log_prob
        )
        nodes = restricted(log_prob, coordinates.tests()).node, inside.node
        if not jacobian or (stretch := coordinates.log_jacobian()) is None:
            return Factor(*nodes)
        return Factor(*(total(node) + total(stretch.node) for node in nodes))


SHARED_KEYWORDS = [x for x in named_parameters(Variable.__init__) if x.kind is x.KEYWORD_ONLY]
_OF_DIST = sections_of(Variable.dist.__doc__)
_OF_DISTRIBUTION_FROM = sections_of(Variable.distribution_from.__doc__)


def _own_parameters(kind: type[Variable]) -> list[inspect.Parameter]:
    return [x for x in _keywords(kind.distribution_from).values() if x.name not in LENGTHS]


def _document(kind: type[Variable]) -> None:
    """Give a class, its `distribution_from` and a `dist` of its own their real parameters."""
    accepted = _keywords(kind.distribution_from)
    own = _own_parameters(kind)
    own_text = sections_of(kind.__doc__).get("Parameters", "")
    document_class(kind, own, SHARED_KEYWORDS)
    returns = _OF_DISTRIBUTION_FROM.get("Returns", "")
    document_distribution_from(kind.distribution_from, accepted, own_text, returns)
    if "dist" in vars(kind):
        return

    def dist(cls: type[Variable], *args: Any, **options: Any) -> Any:
        return vars(Variable)["dist"].__func__(cls, *args, **options)

    dist.__module__ = kind.__module__
    dist.__qualname__ = f"{kind.__qualname__}.dist"
    sections = {heading: _OF_DIST.get(heading, "") for heading in (SUMMARY, "Returns")}
    document_dist(dist, own, sections | {"Parameters": own_text})
    kind.dist = classmethod(dist)  # type: ignore[assignment, method-assign]


document_class(Variable, _own_parameters(Variable), SHARED_KEYWORDS)
