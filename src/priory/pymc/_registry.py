"""The named parts of a model, which the models around it hold too."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self

from priory._base.limits import MAX_PARAMETERS
from priory._graph.array import Expression
from priory._graph.node import walk
from priory._graph.record import Record
from priory.pymc._dimensions import RESERVED_DIMS, Dimensions, as_dims
from priory.pymc.exceptions import ShapeError

if TYPE_CHECKING:
    from priory.pymc._data import Data
    from priory.pymc._variable import Variable


def model_of(record: Record) -> "Registry | None":
    """Return the model that declared a record. A name alone says nothing: a user may set one."""
    model: Registry | None = vars(record).get("model")
    return model


def check_parameter_count(count: int, when: str = "") -> None:
    if count > MAX_PARAMETERS:
        raise ValueError(
            f"{when}the model has {count:,} parameters, and the limit is {MAX_PARAMETERS:,}"
        )


class Registry(Dimensions):
    """Keeps the variables, data, deterministics and potentials in the order of their making."""

    def __init__(self, name: str, parent: Self | None) -> None:
        super().__init__(parent)
        self.name = name
        self._parent = parent
        self.named_vars: dict[str, Expression] = {}
        self.free_RVs: list[Variable] = []
        self.observed_RVs: list[Variable] = []
        self.deterministics: list[Expression] = []
        self.potentials: list[Expression] = []
        self.data_vars: list[Data] = []
        self._dims: dict[str, tuple[Any, ...]] = {}
        # What is known to use no other model's variables.
        self._owned: set[Record] = parent._owned if parent else set()
        self._n_parameters = 0

    @property
    def parent(self) -> Self | None:
        """The model that this one is nested in."""
        return self._parent

    @property
    def root(self) -> Self:
        """The outermost model."""
        return self if self._parent is None else self._parent.root

    @property
    def isroot(self) -> bool:
        """Whether this model is nested in no other."""
        return self._parent is None

    @property
    def prefix(self) -> str:
        """The names of the models around this one, and its own, joined by ``::``."""
        return "::".join(reversed([model.name for model in self._outwards() if model.name]))

    @property
    def basic_RVs(self) -> "list[Variable]":
        """The free variables, then the observed ones."""
        return self.free_RVs + self.observed_RVs

    @property
    def unobserved_RVs(self) -> list[Expression]:
        """The free variables, then the deterministics."""
        return [*self.free_RVs, *self.deterministics]

    @property
    def named_vars_to_dims(self) -> dict[str, tuple[Any, ...]]:
        """The dimensions of each name that was given some."""
        return self._dims

    def name_for(self, name: str) -> str:
        """Return the name that a variable has in the whole model.

        Parameters
        ----------
        name : str
            With or without this model's `prefix`.

        Returns
        -------
        str
            Such as ``noise::sigma``, in a model that is named "noise".
        """
        prefix = self.prefix
        if not (prefix and isinstance(name, str) and name) or name.startswith(f"{prefix}::"):
            return name
        return f"{prefix}::{name}"

    def name_of(self, name: str) -> str:
        """Return a name without this model's prefix.

        Parameters
        ----------
        name : str
            Such as ``noise::sigma``. One that lacks the prefix is returned as it is.

        Returns
        -------
        str
        """
        return name.removeprefix(f"{self.prefix}::")

    def __getitem__(self, name: str) -> Expression:
        for key in (name, self.name_for(name)):
            if key in self.named_vars:
                return self.named_vars[key]
        raise KeyError(f"the model has no variable {name!r}; it has {list(self.named_vars)}")

    def __contains__(self, name: str) -> bool:
        return name in self.named_vars or self.name_for(name) in self.named_vars

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Expression:
            if hasattr(type(self), name):  # a property that failed: let its own error be seen
                return object.__getattribute__(self, name)
            if "named_vars" in vars(self) and name in self:
                return self[name]
            raise AttributeError(f"the model has no attribute or variable {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, map(self.name_of, self.named_vars))]

    def _factors(self) -> list[Any]:
        """Return the random variables and the potentials, which each add to the log density."""
        return [*self.basic_RVs, *self.potentials]

    def _outwards(self) -> Iterator[Self]:
        model: Self | None = self
        while model is not None:
            yield model
            model = model._parent

    def _member(self, key: Any) -> Expression:
        """Return what a name or a variable stands for."""
        if isinstance(key, str):
            return self[key]
        if not isinstance(key, Expression) or self.named_vars.get(str(key.name)) is not key:
            raise ValueError(f"{key!r} is not one of the model's variables")
        return key

    def _check_name(self, name: Any) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"a variable's first argument must be its name, got {name!r}")
        if name in self.root.named_vars:
            raise ValueError(f"the model already has a variable named {name!r}")

    def _check_new_dim(self, name: str) -> None:
        super()._check_new_dim(name)
        root = self.root
        if name in root.named_vars and all(data.name != name for data in root.data_vars):
            raise ValueError(_shared_name(name))

    def _check_room_for(self, variable: "Variable") -> None:
        count = self.root._n_parameters + variable.node.size
        check_parameter_count(count, f"with {variable.label} ")

    def _check_names_differ(self, name: str, dims: tuple[Any, ...], is_data: bool) -> None:
        """In a result, a dimension's labels take the place of a variable of its name.

        Data have a group of their own, and so clash only with the dimensions of data.
        """
        taken: Iterable[str] = RESERVED_DIMS if name in RESERVED_DIMS else self.coords
        if is_data:
            root = self.root
            taken = {dim for x in root.data_vars for dim in root._dims.get(str(x.name), ())}
            for data in root.data_vars:
                if data.name in dims:
                    raise ValueError(_shared_name(str(data.name)))
        if name in dims or name in taken:
            raise ValueError(_shared_name(name))

    def _check_inputs(self, name: str, expression: Expression) -> list[Record]:
        """Refuse another model's random variables. Its data may be shared."""
        used = walk(expression.inputs, lambda x: () if x in self._owned else x.inputs)
        for below in reversed(used):
            owner = model_of(below) if below.is_random else None
            if owner is not None and owner.root is not self.root:
                raise ValueError(f"{name!r} uses {below.name!r}, which belongs to another model")
        return used

    def _adopt_dims(self, name: str, expression: Expression, dims: tuple[Any, ...]) -> None:
        """Check the lengths of the dimensions that are known, and add the others."""
        shape = expression.node.shape
        for dim in dims:
            if not isinstance(dim, str | None) and dim not in self.coords:
                raise TypeError(f"the dims of {name!r} must be strings, got {dim!r}")
        if len(dims) != len(shape):
            raise ShapeError(
                f"{name!r} has shape {shape}, and its dims {dims} have {len(dims)} axes"
            )
        sizes = {dim: length for dim, length in zip(dims, shape, strict=True) if dim}
        sizes |= {dim: len(self.coords[dim]) for dim in dims if dim in self.coords}
        wanted = tuple(sizes.get(dim, length) for dim, length in zip(dims, shape, strict=True))
        if wanted != shape:
            raise ShapeError(f"{name!r} has shape {shape}, and its dims {dims} have {wanted}")
        for dim, length in sizes.items():
            if dim not in self.coords:
                self.add_coord(dim, length=length)

    def _register(
        self, name: str, expression: Expression, dims: Any, kind: str | None = None
    ) -> None:
        """Give an expression its whole name, and add it to the list `kind`."""
        name = self.name_for(name)
        self._check_name(name)
        self._check_names_differ(name, () if dims is None else as_dims(dims), kind == "data_vars")
        used = self._check_inputs(name, expression)
        if dims is not None:
            self._adopt_dims(name, expression, as_dims(dims))
        self._owned.update(used, [expression])
        vars(expression).update(name=name, model=self)
        for model in self._outwards():
            model.named_vars[name] = expression
            if dims is not None:
                model._dims[name] = as_dims(dims)
            if kind is not None:
                getattr(model, kind).append(expression)

    def _register_variable(self, name: str, variable: "Variable", dims: Any) -> None:
        is_free = variable.observed is None
        self._register(name, variable, dims, "free_RVs" if is_free else "observed_RVs")
        if is_free:
            for model in self._outwards():
                model._n_parameters += variable.node.size


def _shared_name(name: str) -> str:
    return (
        f"{name!r} is the name of both a variable and a dimension, which conflicts in the results; "
        "rename one of them"
    )
