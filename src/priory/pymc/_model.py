"""A model block, and the target that it makes."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from priory._base.target import Target
from priory._base.types import Floats
from priory._graph.array import Expression
from priory._graph.errors import refuse
from priory._graph.node import FLOAT
from priory._graph.ops.elementwise import cast
from priory._models.graph_target import Factor, GraphTarget
from priory.pymc import model_graph, printing
from priory.pymc._context import OpenWhileBuilt, current_model, open_models, set_open_models
from priory.pymc._data import Data, set_data
from priory.pymc._dimensions import as_dims
from priory.pymc._named import Deterministic, Potential
from priory.pymc._registry import Registry, check_parameter_count
from priory.pymc._starts import initial_values

if TYPE_CHECKING:
    from graphviz import Digraph
    from rich.table import Table

__all__ = ["Data", "Deterministic", "Model", "Potential", "as_dims", "current_model", "set_data"]

_ENCLOSING: Any = Ellipsis  # for a model's parent, where None means to have none


class Model(Registry, metaclass=OpenWhileBuilt):
    """Collects the variables that are declared inside ``with Model():``.

    A subclass may declare them in its ``__init__``. ``model["x"]`` and ``model.x`` give one back.

    Parameters
    ----------
    name : str
        A prefix: the variable ``x`` of a model ``"a"`` is named ``a::x``.
    coords, coords_mutable : dict, optional
        The labels of each dimension that a variable's `dims` may name.
    check_bounds : bool
        It has no effect: a parameter out of its range always gives a density of zero.
    model : Model or None, optional
        The model that also gets this one's variables, and shares its dimensions. By default it is
        the one whose block is running.

    Attributes
    ----------
    named_vars : dict
    free_RVs, observed_RVs, deterministics, potentials, data_vars : list

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model() as model:
    ...     with pm.Model("noise"):
    ...         _ = pm.HalfNormal("sigma")
    >>> model.initial_point()
    {'noise::sigma_log__': array(0.)}
    """

    def __init__(
        self,
        name: str = "",
        coords: Mapping[str, Any] | None = None,
        check_bounds: bool = True,
        *,
        coords_mutable: Mapping[str, Any] | None = None,
        model: "Model | None" = _ENCLOSING,
        **options: Any,
    ) -> None:
        refuse("Model", options)
        if not isinstance(name, str | None):
            raise TypeError(f"a model's name must be a string, got {name!r}; labels go in coords=")
        if model is _ENCLOSING:
            model = next((each for each in reversed(open_models()) if each is not self), None)
        if not isinstance(model, Model | None):
            raise TypeError(f"model must be a Model or None, got {model!r}")
        parent: Any = model
        super().__init__(name or "", parent)
        self.check_bounds = check_bounds
        self.add_coords(coords)
        self.add_coords(coords_mutable)

    def __enter__(self) -> Self:
        set_open_models((*open_models(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        set_open_models(open_models()[:-1])

    @classmethod
    def get_context(
        cls, error_if_none: bool = True, allow_block_model_access: bool = False
    ) -> "Model | None":
        """Return the model whose block is running."""
        if not error_if_none and not open_models():
            return None
        return current_model(None, "get_context")

    def set_data(self, name: str, values: Any, coords: Mapping[str, Any] | None = None) -> None:
        """Replace the array of one `Data` variable, as `pm.set_data` does."""
        set_data({name: values}, self, coords=coords)

    def str_repr(self, formatting: str = "plain", include_params: bool = True) -> str:
        """Return a line for each name; `formatting` is "plain" or "latex"."""
        return printing.str_for_model(self, formatting, include_params)

    def _repr_latex_(self) -> str:
        return self.str_repr("latex")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.str_repr())

    def table(self, **options: Any) -> "Table":
        """Return `pm.model_table` of this model."""
        return printing.model_table(self, **options)

    def to_graphviz(self, **options: Any) -> "Digraph":
        """Return `pm.model_to_graphviz` of this model."""
        return model_graph.model_to_graphviz(self, **options)

    def _given_starts(self, initvals: Mapping[Any, Any] | None) -> dict[str, Any]:
        """Return initial values by the names of their free variables, on the user's scale."""
        free = {variable.name: variable for variable in self.free_RVs}
        transformed = {variable.value_name: variable for variable in self.free_RVs}
        derived = {x.name for x in self.deterministics}
        given: dict[str, Any] = {}
        for key, value in ({} if initvals is None else initvals).items():
            name = getattr(key, "name", key)
            name = name if name in self.named_vars else self.name_for(name)
            if name in free:
                given[name] = value
            elif name in transformed and (scale := transformed[name].scale):
                start = value if isinstance(value, str | None) else scale.from_free(value)
                given.setdefault(str(transformed[name].name), start)
            elif name not in derived:
                raise ValueError(
                    f"there is an initial value for {name!r}, which is no free variable"
                )
        return given

    def _start(self, initvals: Mapping[Any, Any] | None = None, rng: Any = None) -> Floats:
        """Return PyMC's initial point, as the target's vector."""
        given = self._given_starts(initvals)
        values = initial_values(self.free_RVs, given, np.random.default_rng(rng))
        return np.concatenate([value.ravel() for value in values])

    def _target(self, initvals: Any = None, jacobian: bool = True) -> GraphTarget:
        if not self.free_RVs:
            raise ValueError("the model has no free variable")
        self._update_lengths()
        check_parameter_count(sum(variable.node.size for variable in self.free_RVs))
        factors = {str(v.name): v.factor(jacobian) for v in self.basic_RVs}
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
