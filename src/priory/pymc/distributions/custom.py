"""PyMC's names and arguments for distributions that the user defines."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override", no-implicit-reexport

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from priory._distributions.base import Distribution
from priory._distributions.custom import Custom, Functions, Layout, UserFunction, as_part, fits
from priory._graph.array import Expression, Operand, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.node import Shape
from priory.pymc._exports import distributions_in
from priory.pymc._imputation import has_gaps
from priory.pymc._model import Model
from priory.pymc._variable import Declaration, Variable
from priory.pymc.exceptions import BlockModelAccessError
from priory.pymc.logprob._generated import Generated, Recipe

if not TYPE_CHECKING:  # a type checker exports what the module defines
    __all__ = distributions_in(__name__)

_Axes = list[str]  # the names of an array's core axes
_GROUP = r"\([\w,]*\)"
_SIGNATURE = re.compile(rf"((?:{_GROUP},?)*)->({_GROUP})")


def _read_signature(signature: str) -> tuple[list[_Axes], _Axes]:
    """PyMC's longer form has entries for a generator and a size, which are no arguments."""
    plain = re.sub(r"\[(rng|size)\],?|\s", "", signature).rstrip(",")
    if (match := _SIGNATURE.fullmatch(plain)) is None:
        raise ValueError(f"signature must be like '(n),()->(n)', got {signature!r}")
    *arguments, event = (re.findall(r"\w+", group) for group in re.findall(_GROUP, match[0]))
    return arguments, event


def _signature_from(ndims_params: Sequence[int], ndim_supp: int) -> tuple[list[_Axes], _Axes]:
    """An event is taken to be as long as the last axes of the arguments' cores."""
    *arguments, event = ([f"axis{-i}" for i in range(-n, 0)] for n in (*ndims_params, ndim_supp))
    return arguments, event


def _core_ndims(shapes: Sequence[Shape], cores: Sequence[_Axes], batch: Shape | None) -> list[int]:
    pairs = zip(shapes, cores, strict=True)
    batches = [shape[: max(0, len(shape) - len(core))] for shape, core in pairs]
    if batch is None:
        batch = np.broadcast_shapes(*batches)
    return [
        len(core) if fits(own, batch) else len(shape)
        for shape, core, own in zip(shapes, cores, batches, strict=True)
    ]


def _event(
    names: _Axes, shapes: Sequence[Shape], cores: Sequence[_Axes], stated: Shape | None
) -> list[int | tuple[int, int]]:
    """Return each length of an event, or the argument and axis that it follows."""
    event: list[int | tuple[int, int]] = []
    for axis, name in enumerate(names, -len(names)):
        places = [(i, core.index(name) - len(core)) for i, core in enumerate(cores) if name in core]
        found = [(i, own) for i, own in places if len(shapes[i]) >= -own]
        if stated is not None:
            found = [(i, own) for i, own in found if shapes[i][own] == stated[axis]]
        if found:
            event.append(max(found, key=lambda place: shapes[place[0]][place[1]]))
        elif stated is not None or name.isdigit():
            event.append(int(name) if stated is None else stated[axis])
        else:
            raise ValueError("no argument gives the length of an event; pass shape= or signature=")
    return event


def _today(lengths: Sequence[Any] | None) -> Shape | None:
    return None if lengths is None else tuple(int(as_expression(n).eval()) for n in lengths)


def _traced(dist: UserFunction, arguments: Sequence[Expression], size: Shape | None) -> Recipe:
    model = Model.get_context(error_if_none=False)
    names = {} if model is None else model.named_vars
    n_names = len(names)
    recipe = Recipe.traced(dist, arguments, size)
    if len(names) > n_names:
        raise BlockModelAccessError(
            f"Model variables cannot be created in the dist function, which made "
            f"{list(names)[-1]!r}; use the `.dist` API"
        )
    return recipe


class CustomDist(Variable):
    """A distribution that is defined by functions. Give `dist`, or else `logp`, `random` or both.

    Support: wherever the log density is above ``-inf``. No transform is chosen for it, so pass
    `transform` if it has an edge. Density, unless it is derived from `dist`::

        f(x) = exp(logp(x, *dist_params))

    Parameters
    ----------
    *dist_params : tensor_like
        Passed on to each function.
    dist : callable, optional
        ``dist(*dist_params, size)`` returns an expression of ``.dist()`` draws. Its density, cdf
        and support point are derived, unless they are given too.
    random : callable, optional
        ``random(*dist_params, rng, size)`` returns one draw, with NumPy.
    logp, logcdf : callable, optional
        ``logp(value, *dist_params)`` returns the log density as an expression, and `logcdf`
        likewise the log of the cdf.
    support_point : callable, optional
        ``support_point(rv, size, *dist_params)`` returns where a sampler starts. With neither this
        nor `dist`, that is zero.
    moment : callable, optional
        An older name for `support_point`.
    ndim_supp : int, default 0
        The number of axes of one event.
    ndims_params : sequence of int, optional
        How many last axes of each parameter describe one event; by default none.
    signature : str, optional
        Those axes by name, such as ``"(n),()->(n)"``, in place of `ndims_params` and `ndim_supp`.
    dtype : str, default "floatX"
        An integer type makes the variable discrete. With `dist`, the expression decides.
    class_name : str, optional
        What it is called when a model is printed.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> def delayed(wait, size):
    ...     return wait + pm.Exponential.dist(1, size=size)
    >>> pm.logp(pm.CustomDist.dist(3, dist=delayed), [2, 5]).eval()
    array([-inf,  -2.])
    """

    @staticmethod
    def distribution_from(
        *dist_params: Operand,
        dist: UserFunction | None = None,
        random: UserFunction | None = None,
        logp: UserFunction | None = None,
        logcdf: UserFunction | None = None,
        support_point: UserFunction | None = None,
        moment: UserFunction | None = None,
        ndim_supp: int | None = None,
        ndims_params: Sequence[int] | None = None,
        signature: str | None = None,
        dtype: Any = "floatX",
        class_name: str = "CustomDist",
        shape: tuple[Any, ...] | None = None,
        size: tuple[Any, ...] | None = None,
    ) -> Distribution:
        if any(callable(x) and not isinstance(x, Expression) for x in dist_params):
            raise TypeError(
                "a function was given among the parameters, as in PyMC3's DensityDist; pass it "
                "as logp=, and let it take the value and then the parameters"
            )
        if dist is not None and random is not None:
            raise ValueError("Cannot provide both dist and random functions")
        functions = Functions(logp, logcdf, support_point or moment, random)
        for key, function in (functions._asdict() | {"dist": dist}).items():
            if function is not None and not callable(function):
                raise TypeError(f"{key} must be a function, got {function!r}")

        arguments = list(map(as_expression, dist_params))
        if signature is None:
            cores, event = _signature_from(ndims_params or [0] * len(arguments), ndim_supp or 0)
        else:
            cores, event = _read_signature(signature)
        if len(cores) != len(arguments):
            raise ValueError(
                f"there are {len(arguments)} parameters, and signature or ndims_params "
                f"describes {len(cores)}"
            )
        if shape is not None:
            if len(shape) < len(event):
                raise ValueError(
                    f"the shape is {_today(shape)}, and an event has {len(event)} axes"
                )
            size = shape[: len(shape) - len(event)]

        shapes = [x.node.shape for x in arguments]
        if dist is not None:
            recipe = _traced(dist, arguments, _today(size))
            made = recipe.made([x.node for x in (*arguments, *recipe.reached)], _today(size))[0]
            batch = made.node.shape[: made.ndim - len(event)]
            layout = Layout(tuple(_core_ndims(shapes, cores, batch)), (0,) * len(event))
            return Generated(class_name, functions, arguments, layout, size, recipe)
        layout = Layout(
            tuple(_core_ndims(shapes, cores, _today(size))),
            tuple(_event(event, shapes, cores, _today(shape))),
        )
        is_discrete = dtype != "floatX" and np.dtype(dtype).kind in "biu"
        return Custom(class_name, functions, arguments, layout, size, is_discrete)

    def __new__(cls, *args: Any, observed: Any = None, **options: Any) -> Any:
        if isinstance(observed, dict):
            raise TypeError(
                "observed must be an array or pm.Data, and not a dict as in PyMC3; pass the "
                "other entries as parameters"
            )
        return super().__new__(cls, *args, observed=observed, **options)

    @classmethod
    def _read(
        cls, name: str, *args: Any, model: Model | None = None, **options: Any
    ) -> tuple[Model, str, Declaration]:
        kind = options.setdefault("class_name", f"CustomDist_{name}")
        model, name, declaration = super()._read(name, *args, model=model, **options)
        if declaration.observed is not None and has_gaps(declaration.observed):
            declaration = declaration._replace(distribution=as_part(declaration.distribution))
        return model, name, declaration._replace(kind=kind)


class DensityDist(CustomDist):
    """The older name of `CustomDist`, which describes the density and the support."""


def Simulator(name: object = None, fn: object = None, *args: object, **options: object) -> NoReturn:
    """Refuse PyMC's likelihood for approximate Bayesian computation.

    Parameters
    ----------
    name, fn, *args, **options
        None is read. Write the likelihood with `CustomDist` instead.

    Raises
    ------
    UnsupportedError
        Always.
    """
    raise UnsupportedError("pm.Simulator", "write the likelihood, with pm.CustomDist(logp=)")
