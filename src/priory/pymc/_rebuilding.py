"""Declares a model again, part by part, with some of the parts changed."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from priory._graph.array import Expression
from priory._graph.errors import refuse
from priory._graph.substitute import Substitution
from priory.pymc._data import Data
from priory.pymc._declaration import KEYWORDS, Declaration
from priory.pymc._imputation import has_gaps, impute
from priory.pymc._named import Deterministic, Potential
from priory.pymc._random import RandomVariable
from priory.pymc._registry import model_of
from priory.pymc._variable import Variable

if TYPE_CHECKING:
    from priory.pymc._model import Model


class Copy:
    """A new model while it is filled. `new` turns the old model's expressions into its own.

    With `as_declared`, data and lengths have their first values until `finish`.
    """

    def __init__(
        self,
        old: "Model",
        frozen_dims: Iterable[str],
        frozen_data: Collection[Any],
        as_declared: bool,
        resized: Mapping[str, int],
    ) -> None:
        self.old = old
        self.frozen_data = frozen_data
        self.as_declared = as_declared
        self.model = model = old._empty_copy()
        self.new = Substitution({})
        self._data: dict[Data, Data] = {}
        model.coords.update(old.coords)
        model._unlabelled.update(old._unlabelled)
        model._frozen_dims.update(old._frozen_dims, frozen_dims)
        for dim, count in resized.items():
            model._relabel(dim, None, count)
        lengths = {length: model._length(dim) for dim, length in old._lengths.items()}
        for length, copy in lengths.items():
            self.new.new[length] = copy
            if as_declared:
                copy.first = length.first
                copy.replace(length.first)

    def declare(self, x: Expression, declaration: Declaration) -> Variable:
        """Add a random variable in the place of `x`. `finish` gives it its dims and initval."""
        kind = type(x) if isinstance(x, Variable) else Variable
        bare = declaration._replace(dims=None, initval=None).substituted(self.new)
        variable = kind.declared(self.model, str(x.name), bare)
        variable.dims = declaration.dims
        variable.declaration = variable.declaration._replace(
            dims=declaration.dims, initval=declaration.initval
        )
        return variable

    def same(self, x: Any) -> Expression:
        """Add a part as it was."""
        if isinstance(x, Variable):
            return self.declare(x, x.declaration)
        if not isinstance(x, Data):
            declare = Potential if x.kind == "Potential" else Deterministic
            return declare(x.name, self.new(x.definition), self.model)
        is_frozen = x in self.frozen_data or not x.follows_data
        data = Data(str(x.name), x.first.value, shape=x.fixed_shape, model=self.model)
        if is_frozen or not self.as_declared:
            data.replace(x.node)
        if is_frozen:
            data._freeze()
        self._data[x] = data
        return data

    def finish(self) -> "Model":
        old = self.old
        model = self.model
        for x, data in self._data.items():
            data.replace(x.node)
        for name, dims in old._dims.items():
            if name in model.named_vars:
                model._dims[name] = model._dims[str(self.new(old[name]).name)] = dims
        for variable in model.free_RVs:
            model.set_initval(variable, self.new(variable.declaration.initval))
        model._tied_lengths.update(self.new(old._tied_lengths))
        model._update_lengths()
        return model


Change = Callable[[Copy, Any], Expression]  # it adds what takes the place of a part


def rebuilt(
    model: "Model",
    changes: Mapping[Any, Change] | None = None,
    order: Iterable[Expression] | None = None,
    frozen_dims: Iterable[str] = (),
    frozen_data: Collection[Any] = (),
    resized: Mapping[str, int] | None = None,
) -> "Model":
    """Return a new model of the parts in `order`, by default all. Each keeps its whole name.

    The dimensions in `resized` have those lengths, and no labels.
    """
    model._update_lengths()
    parts = list(model.named_vars.values() if order is None else order)

    def built(as_declared: bool) -> "Model":
        copy = Copy(model, frozen_dims, frozen_data, as_declared, resized or {})
        for x in parts:
            add = (changes or {}).get(x, Copy.same)
            copy.new.new[x] = add(copy, x)
        return copy.finish()

    try:
        return built(as_declared=False)
    except ValueError as error:
        # Set up for predictions, a model may hold data that no longer fit its observations.
        try:
            return built(as_declared=True)
        except ValueError:
            raise error from None


def registered(model: "Model", rv: Any, name: str, options: Mapping[str, Any]) -> Expression:
    """Declare a nameless random variable. The object itself becomes the variable."""
    refuse("register_rv", options.keys() - set(KEYWORDS))
    if not isinstance(rv, RandomVariable) or model_of(rv):
        raise TypeError(f"rv_var must be what .dist() returns, got {rv!r}")
    model._check_name(model.name_for(name))
    declaration = Declaration(rv.kind, rv.distribution, rv.lengths, rv.is_size, **options)
    if declaration.observed is not None and has_gaps(declaration.observed):
        return impute(model, name, declaration, Variable.declared)
    variable: Any = rv
    before = type(rv), dict(vars(rv))
    variable.__class__ = Variable
    try:
        variable._declare(model, name, declaration)
    except Exception:
        variable.__class__, variable.__dict__ = before
        raise
    return variable
