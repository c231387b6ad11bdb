"""A model block, and the target that it makes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from priory._base.target import Target
from priory._base.types import Floats
from priory._graph.array import Expression
from priory._graph.errors import UnsupportedError, refuse
from priory._graph.node import FLOAT
from priory._graph.ops.elementwise import cast
from priory._models.graph_target import Factor, GraphTarget
from priory.pymc import model_graph, printing
from priory.pymc._context import OpenWhileBuilt, current_model, open_models, set_open_models
from priory.pymc._data import Data, set_data
from priory.pymc._debug import report
from priory.pymc._dimensions import as_dims
from priory.pymc._levels import level_of
from priory.pymc._minibatch import refuse_minibatches
from priory.pymc._model_density import ModelDensity
from priory.pymc._named import Deterministic, Potential
from priory.pymc._registry import check_parameter_count
from priory.pymc._signatures import SignatureOfInit
from priory.pymc._values import Point, check_inputs
from priory.pymc.util import UNSET

if TYPE_CHECKING:
    from graphviz import Digraph
    from rich.table import Table

    from priory.pymc._result import Result
    from priory.pymc.smc._problem import ModelProblem

__all__ = ["Data", "Deterministic", "Model", "Potential", "as_dims", "current_model", "set_data"]


class Model(ModelDensity, metaclass=OpenWhileBuilt):
    """Collects the variables that are declared inside ``with Model():``.

    A subclass may declare them in its ``__init__``. ``model["x"]`` and ``model.x`` give one back.

    Parameters
    ----------
    name : str
        A prefix: the variable ``x`` of a model ``"a"`` is named ``a::x``.
    coords : dict, optional
        The labels of each dimension that a variable's `dims` may name.
    check_bounds : bool
        It has no effect: a parameter out of its range always gives a density of zero.
    coords_mutable : dict, optional
        More `coords`. Every dimension can be resized, whichever of the two gives it.
    model : Model or None, optional
        The model that also gets this one's variables, and shares its dimensions. By default it is
        the one whose block is running.
    **options
        Any other keyword is refused.

    Attributes
    ----------
    named_vars : dict
        Every variable, `Data`, `Deterministic` and `Potential`, by name.
    free_RVs, observed_RVs, deterministics, potentials, data_vars : list
        Those of each kind, in the order in which they were declared.
    coords : dict of tuple
        The labels of each dimension.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model() as model:
    ...     with pm.Model("noise"):
    ...         _ = pm.HalfNormal("sigma")
    >>> model.initial_point()
    {'noise::sigma_log__': array(0.)}
    """

    __signature__ = SignatureOfInit()

    def __init__(
        self,
        name: str = "",
        coords: Mapping[str, Any] | None = None,
        check_bounds: bool = True,
        *,
        coords_mutable: Mapping[str, Any] | None = None,
        model: "Model | None" = UNSET,
        **options: Any,
    ) -> None:
        refuse("Model", options)
        if not isinstance(name, str | None):
            raise TypeError(f"a model's name must be a string, got {name!r}; labels go in coords=")
        if model is UNSET:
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
        """Return the model whose block is running.

        Parameters
        ----------
        error_if_none : bool
            Whether to raise TypeError outside every model, and not return None.
        allow_block_model_access : bool
            It has no effect.

        Returns
        -------
        Model or None
            The innermost, if models are nested.
        """
        if not error_if_none and not open_models():
            return None
        return current_model(None, "get_context")

    def set_data(self, name: str, values: Any, coords: Mapping[str, Any] | None = None) -> None:
        """Replace the array of one `Data` variable, as `pm.set_data` does.

        Parameters
        ----------
        name : str
        values : array_like
            Its lengths may change, but not its number of axes.
        coords : dict, optional
            New labels for the dimensions that are resized.
        """
        set_data({name: values}, self, coords=coords)

    def str_repr(self, formatting: str = "plain", include_params: bool = True) -> str:
        """Return the model as text, with a line for each name.

        Parameters
        ----------
        formatting : {"plain", "latex"}
        include_params : bool
            Whether to show the arguments as well as the kind.

        Returns
        -------
        str
        """
        return printing.str_for_model(self, formatting, include_params)

    def _repr_latex_(self) -> str:
        return self.str_repr("latex")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.str_repr())

    def table(self, **options: Any) -> "Table":
        """Return `pm.model_table` of this model.

        Parameters
        ----------
        **options
            Those of `pm.model_table`, such as `split_groups`.

        Returns
        -------
        rich.table.Table
        """
        return printing.model_table(self, **options)

    def to_graphviz(self, **options: Any) -> "Digraph":
        """Return `pm.model_to_graphviz` of this model.

        Parameters
        ----------
        **options
            Those of `pm.model_to_graphviz`, such as `var_names` and `save`.

        Returns
        -------
        graphviz.Digraph
        """
        return model_graph.model_to_graphviz(self, **options)

    def copy(self) -> "Model":
        """Return an equal model, with variables, data and dimensions of its own.

        Returns
        -------
        Model
            It is nested in no other, and `set_data` on it leaves this one as it is.
        """
        from priory.pymc._rebuilding import rebuilt

        return rebuilt(self)

    __copy__ = copy

    def _empty_copy(self) -> "Model":
        """Return a model with the same settings and no parts, which is nested in no other."""
        return Model(check_bounds=self.check_bounds, model=None)

    def register_rv(self, rv_var: Expression, name: str, **options: Any) -> Expression:
        """Declare what ``.dist()`` returned as a variable of the model.

        Parameters
        ----------
        rv_var : tensor
            A random variable that has no name yet.
        name : str
        **options
            Any of `observed`, `dims`, `initval`, `transform`, `default_transform` and `total_size`,
            as a distribution's class takes them.

        Returns
        -------
        tensor
            `rv_var` itself; or, if the observations have gaps, a Deterministic that joins them with
            their imputed values.
        """
        from priory.pymc._rebuilding import registered

        return registered(self, rv_var, name, options)

    def debug(self, point: Point | None = None, fn: str = "logp", verbose: bool = False) -> None:
        """Print the variables that are not finite at a point, with their parameters and values.

        Parameters
        ----------
        point : dict, optional
            By default the initial point.
        fn : {"logp", "dlogp", "random"}
            Whether to try each variable's log density, the gradient by it, or a draw of it.
        verbose : bool
            Whether to list every such value, and not only the first few.
        """
        for line in report(self, point, fn, verbose):
            print(line)

    def profile(self, outs: Any = None, **options: Any) -> NoReturn:
        """Raise `UnsupportedError`: time the function that `compile_logp` returns instead.

        Parameters
        ----------
        outs, **options
            They are not read.
        """
        raise UnsupportedError("Model.profile", "time the function that compile_logp returns")

    def _start(self, initvals: Mapping[Any, Any] | None = None, rng: Any = None) -> Floats:
        """Return PyMC's initial point, as the target's vector."""
        return np.concatenate([value.ravel() for value in self._initial_values(initvals, rng)])

    def _target(self, initvals: Any = None, jacobian: bool = True) -> GraphTarget:
        return self._target_of(self._factors_by_name(jacobian), initvals)

    def _factors_by_name(self, jacobian: bool = True) -> dict[str, Factor]:
        if not self.free_RVs:
            raise ValueError("the model has no free variable")
        self._update_lengths()
        check_parameter_count(sum(variable.node.size for variable in self.free_RVs))
        factors = {str(v.name): v.factor(jacobian) for v in self.basic_RVs}
        for potential in self.potentials:
            terms = cast(potential.node, FLOAT)
            factors[str(potential.name)] = Factor(terms, terms)
        return factors

    def _target_of(self, factors: Mapping[str, Factor], initvals: Any = None) -> GraphTarget:
        unknowns = {rv.coordinates.name: rv.coordinates.unknown() for rv in self.free_RVs}
        nodes = {name: factor.log_prob for name, factor in factors.items()}
        check_inputs(nodes, (x.leaf for x in unknowns.values()), self._term_named)
        levels = {rv.coordinates.name: level_of(rv) for rv in self.free_RVs}
        return GraphTarget(unknowns, factors, self._start(initvals), levels)

    def _resumed(self, result: "Result", draws: int, options: Mapping[str, Any]) -> "Result":
        """Serve `priory.resume`, for a result of this model."""
        from priory.pymc._resuming import resumed

        return resumed(self, result, draws, options)

    def _smc_problem(self) -> "ModelProblem":
        from priory.pymc.smc._problem import ModelProblem

        return ModelProblem(self)

    def _term_named(self, name: str) -> Expression:
        return self._term(self[name], jacobian=False)

    def target(self) -> Target:
        """Return the posterior, for `priory.nuts`, `priory.laplace` and the rest.

        Its parameters are the free variables. One whose bounds are random appears as
        ``NAME_interval__``: its share of the way between them, or its distance from the only one.
        A Dirichlet appears with all of its shares.

        Returns
        -------
        Target
            It holds the data as they are now, and does not follow a later `set_data`.

        Examples
        --------
        >>> import priory.pymc as pm
        >>> with pm.Model() as model:
        ...     _ = pm.Exponential("wait", 1)
        >>> print(model.target().log_density([2.0]))
        -2.0
        """
        refuse_minibatches(self, "Model.target")
        return self._target()
