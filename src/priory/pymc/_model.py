"""A model block, what is declared in it besides distributions, and the target that it makes."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from priory._base.limits import MAX_PARAMETERS
from priory._base.target import Target
from priory._base.types import Array, Floats
from priory._base.validation import as_finite
from priory._graph.array import Expression, Operand, Source, as_constant, as_expression, as_of_today
from priory._graph.errors import refuse
from priory._graph.length import is_writing_model
from priory._graph.node import FLOAT, Node, constant, walk
from priory._graph.numpy_rules.arithmetic import identity
from priory._graph.ops.elementwise import cast
from priory._graph.record import Record
from priory._models.graph_target import Factor, GraphTarget
from priory.pymc._starts import initial_values

if TYPE_CHECKING:
    from priory.pymc._variable import Variable

__all__ = ["Data", "Deterministic", "Model", "Potential", "set_data"]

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
        self._lengths: dict[str, Source] = {}  # of the dimensions that give a variable its shape
        self._owned: set[Record] = set()  # what is known to use no other model's variables
        self._n_parameters = 0
        self.add_coords(coords or {})

    def __enter__(self) -> Self:
        _open.set((*_open.get(), self))
        is_writing_model.set(True)
        return self

    def __exit__(self, *exception: object) -> None:
        _open.set(_open.get()[:-1])
        is_writing_model.set(bool(_open.get()))

    def __getitem__(self, name: str) -> Expression:
        if name not in self.named_vars:
            raise KeyError(f"the model has no variable {name!r}; it has {list(self.named_vars)}")
        return self.named_vars[name]

    def name_for(self, name: str) -> str:
        """Return the name that a variable has in the whole model."""
        return name

    def add_coord(self, name: str, values: Any) -> None:
        self.coords[name] = tuple(values)
        self._update_lengths()

    def add_coords(self, coords: Mapping[str, Any]) -> None:
        for name, values in coords.items():
            self.add_coord(name, values)

    def _update_lengths(self) -> None:
        """Catch up with `coords`, which is a plain dict that a user may write to."""
        for dim, length in self._lengths.items():
            if dim in self.coords and len(self.coords[dim]) != length.node.value:
                length.replace(constant(len(self.coords[dim])))

    def _length(self, dim: str) -> Source:
        self._update_lengths()
        if dim not in self._lengths:
            self._lengths[dim] = Source(constant(len(self.coords[dim])))
        return self._lengths[dim]

    def _check_name(self, name: Any) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"a variable's first argument must be its name, got {name!r}")
        if name in self.named_vars:
            raise ValueError(f"the model already has a variable named {name!r}")

    def _check_room_for(self, variable: "Variable") -> None:
        _check_parameter_count(self._n_parameters + variable.node.size, f"with {variable.label} ")

    def _register(self, name: str, expression: Expression, dims: Any) -> None:
        self._check_name(name)
        used = walk(expression.inputs, lambda x: () if x.name or x in self._owned else x.inputs)
        for below in used:
            if below.name and self.named_vars.get(below.name) is not below:
                raise ValueError(f"{name!r} uses {below.name!r}, which belongs to another model")
        self._owned.update(used)
        if dims is not None:
            dims, shape = as_dims(dims), expression.node.shape
            sizes = dict(zip(dims, shape, strict=False))
            wanted = tuple(len(self.coords.get(dim, range(sizes.get(dim, 0)))) for dim in dims)
            if wanted != shape:
                raise ValueError(f"{name!r} has shape {shape}, and its dims {dims} have {wanted}")
            self.coords = {d: tuple(range(n)) for d, n in sizes.items() if d} | self.coords
            self._dims[name] = dims
        expression.name, self.named_vars[name] = name, expression

    def _register_variable(self, name: str, variable: "Variable", dims: Any) -> None:
        self._register(name, variable, dims)
        if variable.observed is None:
            self.free_RVs.append(variable)
            self._n_parameters += variable.node.size
        else:
            self.observed_RVs.append(variable)

    def _start(self, initvals: Mapping[Any, Any] | None = None, rng: Any = None) -> Floats:
        """Return PyMC's initial point, as the target's vector."""
        given = {getattr(key, "name", key): value for key, value in (initvals or {}).items()}
        if strangers := given.keys() - {variable.name for variable in self.free_RVs}:
            name = strangers.pop()
            raise ValueError(f"there is an initial value for {name!r}, which is no free variable")
        values = initial_values(self.free_RVs, given, np.random.default_rng(rng))
        return np.concatenate([value.ravel() for value in values])

    def _target(self, initvals: Any = None, jacobian: bool = True) -> GraphTarget:
        if not self.free_RVs:
            raise ValueError("the model has no free variable")
        _check_parameter_count(sum(variable.node.size for variable in self.free_RVs))
        factors = {str(v.name): v.factor(jacobian) for v in (*self.free_RVs, *self.observed_RVs)}
        for potential in self.potentials:
            terms = cast(potential.node, FLOAT)
            factors[str(potential.name)] = Factor(terms, terms)
        unknowns = {rv.coordinates.name: rv.coordinates.unknown() for rv in self.free_RVs}
        return GraphTarget(unknowns, factors, self._start(initvals))

    def target(self) -> Target:
        """Return the posterior, for `priory.nuts`, `priory.laplace` and the rest.

        Its parameters are the free variables. One whose bounds are random appears as
        ``NAME_interval__``: its share of the way between them, or its distance from the only one.
        A Dirichlet appears with all of its shares.
        """
        return self._target()


def _check_parameter_count(count: int, when: str = "") -> None:
    if count > MAX_PARAMETERS:
        raise ValueError(
            f"{when}the model has {count:,} parameters, and the limit is {MAX_PARAMETERS:,}"
        )


def as_dims(dims: Any) -> tuple[Any, ...]:
    return (dims,) if isinstance(dims, str) else tuple(dims)


def _declare(kind: str, name: str, var: Operand, model: Model | None, dims: Any) -> Expression:
    model = current_model(model, repr(name))
    named = Expression(identity, (as_expression(var),))
    model._register(name, named, dims)
    getattr(model, kind).append(named)
    return named


def Deterministic(
    name: str, var: Operand, model: Model | None = None, dims: Any = None
) -> Expression:
    """Name an expression, so that the trace records it."""
    return _declare("deterministics", name, var, model, dims)


def Potential(name: str, var: Operand, model: Model | None = None, dims: Any = None) -> Expression:
    """Add the sum of an expression to the log density."""
    return _declare("potentials", name, var, model, dims)


class Data(Source):
    """An array that `set_data` can replace. Booleans and integers stay so."""

    def __init__(
        self, name: str, value: Any, *, dims: Any = None, model: Model | None = None, **options: Any
    ) -> None:
        refuse("Data", options)
        model = current_model(model, repr(name))
        super().__init__(_checked(name, value))
        model._register(name, self, dims)

    def get_value(self) -> Array:
        return self.eval()


def _checked(name: str, value: Any) -> Node:
    value = as_of_today(value)
    if as_finite(repr(name), value).size == 0:
        raise ValueError(f"{name!r} is empty")
    return as_constant(repr(name), value)


def _like(old: Node, new: Node) -> Node:
    """Keep the dtype if it holds the new values, so that a mask of 0 and 1 stays a mask."""
    converted = cast(new, old.dtype)
    return converted if np.array_equal(converted.value, new.value) else new


def set_data(
    new_data: Mapping[str, Any], model: Model | None = None, *, coords: Any = None
) -> None:
    """Replace the arrays of `Data` variables. Their lengths may change, and so may `coords`."""
    model = current_model(model, "set_data")
    changes, labels = [], {dim: tuple(values) for dim, values in (coords or {}).items()}
    for name, value in new_data.items():
        data, held = model[name], _checked(name, value)
        if not isinstance(data, Data):
            raise TypeError(f"{name!r} cannot be set, because it was not made by pm.Data")
        if held.ndim != data.ndim:
            raise ValueError(f"{name!r} had shape {data.node.shape}, and cannot take {held.shape}")
        for dim, length in zip(model._dims.get(name, ()), held.shape, strict=False):
            if dim and len(model.coords[dim]) != length:
                labels.setdefault(dim, tuple(range(length)))
            if dim and dim in labels and len(labels[dim]) != length:
                raise ValueError(f"{name!r} has {length} along {dim!r}, not {len(labels[dim])}")
        changes.append((data, _like(data.node, held)))
    for data, held in changes:
        data.replace(held)
    model.add_coords(labels)
