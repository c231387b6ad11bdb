"""A model block, what is declared in it besides distributions, and the target that it makes."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from priory._base.parameters import Bounds, Layout
from priory._base.target import Target
from priory._base.types import Floats
from priory._base.validation import as_finite
from priory._models import graph
from priory._models.program import GraphTarget, Term
from priory.pymc._expression import Expression, as_expression, data_changed, lower, refuse

if TYPE_CHECKING:
    from priory.pymc._variable import Variable

_open: ContextVar[tuple["Model", ...]] = ContextVar("models", default=())


def current_model(model: "Model | None", needed_by: str) -> "Model":
    if model is None and not _open.get():
        raise TypeError(f"{needed_by} is outside a model; put it inside `with pm.Model():`")
    return model or _open.get()[-1]


class Model:
    """Collects the variables that are declared inside ``with Model():``.

    `coords` gives the labels of each dimension that a variable's `dims` may name.
    """

    def __init__(
        self, name: str = "", coords: Mapping[str, Any] | None = None, **options: Any
    ) -> None:
        refuse("Model", options | ({"name": name} if name else {}))
        if _open.get():
            refuse("Model, inside another,", {"model": None})
        self.coords: dict[str, tuple[Any, ...]] = {}
        self.named_vars: dict[str, Expression] = {}
        self.free_RVs: list[Variable] = []
        self.observed_RVs: list[Variable] = []
        self.deterministics: list[Expression] = []
        self.potentials: list[Expression] = []
        self._dims: dict[str, tuple[Any, ...]] = {}
        self.add_coords(coords or {})

    def __enter__(self) -> Self:
        _open.set((*_open.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _open.set(_open.get()[:-1])

    def __getitem__(self, name: str) -> Expression:
        if name not in self.named_vars:
            raise KeyError(f"the model has no variable {name!r}; it has {list(self.named_vars)}")
        return self.named_vars[name]

    def add_coord(self, name: str, values: Any) -> None:
        self.coords[name] = tuple(values)

    def add_coords(self, coords: Mapping[str, Any]) -> None:
        for name, values in coords.items():
            self.add_coord(name, values)

    def _check_name(self, name: Any) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"a variable's first argument must be its name, got {name!r}")
        if name in self.named_vars:
            raise ValueError(f"the model already has a variable named {name!r}")

    def _register(self, name: str, node: Expression, dims: Any) -> None:
        self._check_name(name)
        for below in graph.in_order(node.inputs, lambda n: () if n.name else n.inputs):
            if below.name and self.named_vars.get(below.name) is not below:
                raise ValueError(f"{name!r} uses {below.name!r}, which belongs to another model")
        if dims is not None:
            dims = as_dims(dims)
            sizes = dict(zip(dims, node.value.shape, strict=False))
            wanted = tuple(len(self.coords.get(dim, range(sizes.get(dim, 0)))) for dim in dims)
            if wanted != node.value.shape:
                raise ValueError(
                    f"{name!r} has shape {node.value.shape}, and its dims {dims} have {wanted}"
                )
            self.coords = {d: tuple(range(n)) for d, n in sizes.items() if d} | self.coords
            self._dims[name] = dims
        node.name, self.named_vars[name] = name, node

    def _start(self, initvals: Mapping[Any, Any] | None = None) -> dict[str, Floats]:
        """Return PyMC's initial point, for each unknown."""
        given = {getattr(key, "name", key): value for key, value in (initvals or {}).items()}
        for name in given.keys() - {variable.name for variable in self.free_RVs}:
            raise ValueError(f"there is an initial value for {name!r}, which is no free variable")
        point: dict[str, Floats] = {}
        for variable in self.free_RVs:
            point[variable.unknown_name] = variable.start(point, given.get(variable.name))
        return point

    def _target(self, initvals: Any = None, jacobian: bool = True) -> GraphTarget:
        if not self.free_RVs:
            raise ValueError("the model has no free variable")
        factors: dict[str, list[Term]] = {}
        for variable in [*self.free_RVs, *self.observed_RVs]:
            factors[str(variable.name)] = variable.terms(jacobian)
        for potential, value in zip(self.potentials, lower(self.potentials), strict=True):
            factors[str(potential.name)] = [(value, 1.0)]
        layout = Layout({v.unknown_name: v.value.shape for v in self.free_RVs})
        ends = zip(*(variable.unknown_bounds() for variable in self.free_RVs), strict=True)
        start = np.concatenate([np.ravel(part) for part in self._start(initvals).values()])
        return GraphTarget(layout, Bounds(*map(np.concatenate, ends)), factors, start)

    def target(self) -> Target:
        """Return the posterior, for `priory.nuts`, `priory.laplace` and the rest.

        Its parameters are the free variables. One whose bounds are random appears as
        ``NAME_interval__``: its share of the way between them, or its distance from the only one.
        """
        return self._target()


def as_dims(dims: Any) -> tuple[Any, ...]:
    return (dims,) if isinstance(dims, str) else tuple(dims)


def _declare(kind: str, name: str, var: Any, model: Model | None, dims: Any) -> Expression:
    model = current_model(model, repr(name))
    node = Expression(lambda value: value, [var], "alias")
    model._register(name, node, dims)
    getattr(model, kind).append(node)
    return node


def Deterministic(name: str, var: Any, model: Model | None = None, dims: Any = None) -> Expression:
    """Name an expression, so that the trace records it."""
    return _declare("deterministics", name, var, model, dims)


def Potential(name: str, var: Any, model: Model | None = None, dims: Any = None) -> Expression:
    """Add the sum of an expression to the log density."""
    return _declare("potentials", name, var, model, dims)


class Data(Expression):
    """An array that `set_data` can replace."""

    def __init__(
        self, name: str, value: Any, *, dims: Any = None, model: Model | None = None, **options: Any
    ) -> None:
        refuse("Data", options)
        model = current_model(model, repr(name))
        self.held = _checked(name, value)
        super().__init__(lambda: self.held)
        model._register(name, self, dims)

    def get_value(self) -> Floats:
        return self.eval()


def _checked(name: str, value: Any) -> graph.Value:
    return as_expression(as_finite(repr(name), value)).value


def set_data(
    new_data: Mapping[str, Any], model: Model | None = None, *, coords: Any = None
) -> None:
    """Replace the arrays of `Data` variables. Their lengths may change, and so may `coords`."""
    model = current_model(model, "set_data")
    changes, labels = [], {dim: tuple(values) for dim, values in (coords or {}).items()}
    for name, value in new_data.items():
        node, held = model[name], _checked(name, value)
        if not isinstance(node, Data):
            raise TypeError(f"{name!r} cannot be set, because it was not made by pm.Data")
        if len(held.shape) != len(node.held.shape):
            raise ValueError(f"{name!r} had shape {node.held.shape}, and cannot take {held.shape}")
        for dim, length in zip(model._dims.get(name, ()), held.shape, strict=False):
            if dim and len(model.coords[dim]) != length:
                labels.setdefault(dim, tuple(range(length)))
            if dim and dim in labels and len(labels[dim]) != length:
                raise ValueError(f"{name!r} has {length} along {dim!r}, not {len(labels[dim])}")
        changes.append((node, held))
    for node, held in changes:
        node.held = held
    model.coords |= labels
    data_changed()
