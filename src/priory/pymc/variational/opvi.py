"""An approximation to a posterior, and the independent groups of variables that it consists of."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from priory._base.types import Floats, Seed
from priory._base.validation import as_count, as_generator
from priory._graph.array import Expression, Operand, apply, as_expression, setting
from priory._graph.errors import UnsupportedError, refuse
from priory._graph.functions import where
from priory._graph.node import Node, replace
from priory._graph.numpy_rules import shapes
from priory._graph.record import Record
from priory._graph.vectorize import vectorize
from priory.pymc._model import Model, current_model
from priory.pymc._signatures import SignatureOfInit
from priory.pymc._variable import Variable
from priory.pymc.distributions.continuous import Normal
from priory.pymc.variational._space import Block, Replacements, Space, fits, ordering_of, start_of
from priory.pymc.variational._step import Parameter

__all__ = ["Approximation", "Group"]


class VariationalInferenceError(Exception):
    """The base of the errors of variational inference."""


class NotImplementedInference(VariationalInferenceError, NotImplementedError):
    """The method cannot do what was asked."""


class ExplicitInferenceError(VariationalInferenceError, TypeError):
    """The method needs a density, and the approximation has none."""


class ParametrizationError(VariationalInferenceError, ValueError):
    """The approximation cannot be made from these variables or arguments."""


class GroupError(VariationalInferenceError, TypeError):
    """The groups do not hold each free variable once."""


class VIState(NamedTuple):
    """The approximation's mean and standard deviation, each passed through the transforms."""

    mean: Any
    std: Any


class _Moments:
    """What groups and approximations both have. All of it is on the unconstrained scale."""

    model: Model
    ordering: dict[str, Block]

    @property
    def mean(self) -> Expression:
        """The mean vector, as an expression that follows the fit."""
        raise NotImplementedError

    @property
    def std(self) -> Expression:
        """The standard deviations, as an expression that follows the fit."""
        raise NotImplementedError

    @property
    def ddim(self) -> int:
        """The length of the vector."""
        return sum(block.slice.stop - block.slice.start for block in self.ordering.values())

    ndim = ddim

    @property
    def mean_data(self) -> Any:
        """The mean, as an xarray Dataset by variable."""
        return self.var_to_data(self.mean)

    @property
    def std_data(self) -> Any:
        """The standard deviations, as an xarray Dataset by variable."""
        return self.var_to_data(self.std)

    def var_to_data(self, shared: Expression) -> Any:
        """Return a vector as an xarray Dataset by variable.

        Parameters
        ----------
        shared : tensor of shape (ddim,)
            A value for each unconstrained entry, such as `mean`.

        Returns
        -------
        xarray.Dataset
            With the variables' transformed names.
        """
        vector = shared.eval()
        blocks = self.ordering.values()
        return self._dataset({b.name: vector[b.slice].reshape(b.shape) for b in blocks})

    def _dataset(self, values: Mapping[str, Floats]) -> Any:
        import xarray

        owners = {v.value_name: str(v.name) for v in self.model.free_RVs}
        arrays = {}
        coords = {}
        for name, value in values.items():
            stated = self.model.named_vars_to_dims.get(owners.get(name, name), ())
            dims = [f"{name}_dim_{axis}" for axis in range(value.ndim)]
            for axis, (dim, length) in enumerate(zip(stated, value.shape, strict=False)):
                labels = self.model.coords.get(dim)
                if labels is not None and len(labels) == length:
                    dims[axis] = dim
                    coords[dim] = list(labels)
            arrays[name] = dims, value
        return xarray.Dataset(arrays, coords)


class Group(_Moments):
    """Some free variables, and the family that approximates their joint posterior.

    Parameters
    ----------
    group : sequence of variables, or None
        None stands for all that are in no other group of the `Approximation`.
    vfam : {"mean_field", "mf", "full_rank", "fr", "empirical"}
        The family, which must be given.
    params : None
        Anything else is refused; call `set_value` on the group's `params`.
    random_seed : int or Generator, optional
    model : Model, optional
        By default, the one whose `with` block is running.
    options : optional
        It has no effect.
    **kwargs
        The family's own, as for `MeanField`, `FullRank` or `Empirical`.
    """

    has_logq: ClassVar[bool] = True
    names: ClassVar[tuple[str, ...]] = ()  # by which `vfam` chooses a subclass
    keywords: ClassVar[tuple[str, ...]] = ()
    shared_params: dict[str, Parameter]
    __signature__ = SignatureOfInit()

    def __new__(cls, group: Any = None, vfam: str | None = None, *args: Any, **kwargs: Any) -> Any:
        if cls is not Group:
            return super().__new__(cls)
        if kwargs.get("params") is not None:
            raise UnsupportedError("a Group with params=", "use vfam=, and set_value on its params")
        families = {name: family for family in _families(Group) for name in family.names}
        if vfam is None:
            raise TypeError(f"a Group needs vfam=, one of {list(families)}")
        if vfam.lower() not in families:
            raise KeyError(f"vfam is {vfam!r}; choose from {list(families)}")
        return super().__new__(families[vfam.lower()])

    def __init__(
        self,
        group: Sequence[Variable] | None,
        vfam: str | None = None,
        params: Any = None,
        random_seed: Seed = None,
        model: Model | None = None,
        options: Any = None,
        **kwargs: Any,
    ) -> None:
        if params is not None:
            raise UnsupportedError("a Group with params=", "use set_value on its params")
        given = {key: value for key, value in kwargs.items() if value is not None}
        refuse(type(self).__name__, [key for key in given if key not in self.keywords])
        self.model = current_model(model, "a variational approximation")
        self.rng = as_generator(random_seed, "random_seed")
        self.group: list[Variable] = []
        self.ordering = {}
        self._options = given
        if group is not None:
            self._take(group)

    def _take(self, variables: Sequence[Variable]) -> None:
        self.group = list(variables)
        if not self.group:
            raise GroupError("a group needs at least one variable")
        free = set(self.model.free_RVs)
        for variable in self.group:
            if variable not in free:
                raise GroupError(f"{variable!r} is not a free variable of the model")
            if variable.is_discrete:
                raise ParametrizationError(
                    f"{variable.label} is discrete, and variational inference needs gradients; "
                    "use pm.sample, or sum it out with pm.Mixture"
                )
        self.ordering = ordering_of(self.group)
        values = self._first_values(**vars(self).pop("_options"))
        self.shared_params = {name: Parameter(value, name) for name, value in values.items()}

    def _start(self, start: Mapping[Any, Any] | None) -> Floats:
        return start_of(self.model, self.group, start, self.rng)

    def _first_values(self, *args: Any, **options: Any) -> dict[str, Floats]:
        """Return each parameter's value before a fit, from the family's keywords."""
        raise NotImplementedError

    def _draws(self, noise: Expression) -> Expression:
        """Return (count, ddim) draws, from standard normal numbers of that shape."""
        raise NotImplementedError

    def _log_determinant(self) -> Expression:
        """Return the log of the volume by which `_draws` stretches its noise."""
        raise NotImplementedError

    @property
    def cov(self) -> Expression:
        """The covariance matrix, as an expression that follows the fit."""
        raise NotImplementedError

    @property
    def params_dict(self) -> dict[str, Parameter]:
        """The arrays that a fit changes, by name."""
        return self.shared_params

    @property
    def params(self) -> list[Parameter]:
        """The arrays that a fit changes, in the order of their names."""
        return [self.shared_params[name] for name in sorted(self.shared_params)]

    def __repr__(self) -> str:
        return f"{type(self).__name__}[{self.ddim if self.group else 'undefined'}]"


def _families(base: type[Group]) -> list[type[Group]]:
    return [family for child in base.__subclasses__() for family in (child, *_families(child))]


class _PendingNoise(Expression):
    """Standard normal rows, whose number is an input that is given later."""

    is_random = True

    def __init__(self, count: Expression, width: int) -> None:
        super().__init__(shapes.zeros, (setting((count, width)),))
        self.count = count
        self.width = width

    def substituted(self, new: Callable[[Any], Any]) -> Record:
        return _noise(new(self.count), self.width)


def _noise(count: Operand, width: int) -> Expression:
    if isinstance(count, Expression) and count.is_symbolic:
        return _PendingNoise(count, width)
    return as_expression(Normal.dist(0.0, 1.0, shape=(count, width)))


def _at_point(value: Node, point: Node, draws: Node) -> Node:
    return replace([value], {point: shapes.reshape(draws, point.shape)})[0]


def _at_each_point(value: Node, point: Node, draws: Node) -> Node:
    return vectorize([value], {point: draws}, draws.shape[0])[0]


class Approximation(_Moments):
    """A distribution of a model's free variables, on PyMC's unconstrained scale.

    Parameters
    ----------
    groups : sequence of Group
        They are independent of each other, and hold each free variable once.
    model : Model, optional

    Attributes
    ----------
    ordering : dict
        For each variable's transformed name: that name, its slice of the vector, shape and dtype.
    hist : ndarray
        The loss at each iteration of the fit.
    scale_cost_to_minibatch : bool
        Whether a fit divides the loss by the ratio of `total_size` to a batch's size.
    """

    def __init__(self, groups: Sequence[Group], model: Model | None = None) -> None:
        self.model = groups[0].model if groups and model is None else current_model(model, "it")
        if not self.model.free_RVs:
            raise TypeError("the model has no free variable")
        self.groups = [group for group in groups if group.group]
        listed = [variable for group in self.groups for variable in group.group]
        taken = set(listed)
        if len(taken) < len(listed):
            raise GroupError("a variable is in more than one group")
        open_groups = [group for group in groups if not group.group]
        if len(open_groups) > 1:
            raise GroupError("only one group can stand for the remaining variables")
        if rest := [variable for variable in self.model.free_RVs if variable not in taken]:
            if not open_groups:
                raise GroupError(f"{rest[0].label} is in no group; add Group(None, vfam=...)")
            open_groups[0]._take(rest)
            self.groups += open_groups
        self.ordering = ordering_of([*listed, *rest])
        self.rng = self.groups[0].rng
        self.hist: Floats = np.empty(0)
        self.scale_cost_to_minibatch = True
        self.include_transformed = False

    def collect(self, item: str) -> list[Any]:
        """Return an attribute of each group.

        Parameters
        ----------
        item : str
            Its name, such as "mean".

        Returns
        -------
        list
        """
        return [getattr(group, item) for group in self.groups]

    def _joined(self, parts: Sequence[Expression]) -> Expression:
        return parts[0] if len(parts) == 1 else apply(shapes.concatenate, parts, -1)

    @property
    def mean(self) -> Expression:
        return self._joined(self.collect("mean"))

    @property
    def std(self) -> Expression:
        return self._joined(self.collect("std"))

    @property
    def has_logq(self) -> bool:
        """Whether it has a density, which particles do not."""
        return all(self.collect("has_logq"))

    @property
    def params(self) -> list[Parameter]:
        """The arrays that a fit changes."""
        return [parameter for group in self.groups for parameter in group.params]

    @property
    def state(self) -> VIState:
        """`mean` and `std` as Datasets, each passed through the variables' transforms."""
        space = Space(self.model, self.ordering)
        variables = self.model.free_RVs

        def transformed(vector: Expression) -> Any:
            values = space.values(variables, vector.eval()[None])
            named = {str(v.name): x[0, ...] for v, x in zip(variables, values, strict=True)}
            data = self._dataset(named)
            return data.assign(self.var_to_data(vector)) if self.include_transformed else data

        return VIState(transformed(self.mean), transformed(self.std) if self.has_logq else None)

    def _draws(self, noise: Expression) -> Expression:
        """Return (count, ddim) draws, from standard normal numbers of that shape."""
        parts = []
        start = 0
        for group in self.groups:
            parts.append(group._draws(noise[:, start : start + group.ddim]))
            start += group.ddim
        return self._joined(parts)

    def sample(
        self,
        draws: int = 500,
        *,
        random_seed: Seed = None,
        return_inferencedata: bool = True,
        **kwargs: Any,
    ) -> Any:
        """Return independent draws, as `pm.sample` returns one chain.

        Inside another model that has the same free variables, the result has that model's
        deterministics.

        Parameters
        ----------
        draws : int
        random_seed : int or Generator, optional
            By default the approximation's own generator goes on.
        return_inferencedata : bool
            If false, the result can be used as a MultiTrace, and `kwargs` are not read.
        **kwargs
            What `pm.sample` takes in `idata_kwargs`, such as ``log_likelihood=True``.

        Returns
        -------
        Result
            Its posterior has ``(1, draws, *shape)`` for each variable, on the variable's own scale.
        """
        from priory.pymc._posterior import checked_request, result_of_points

        draws = as_count("draws", draws)
        model = Model.get_context(error_if_none=False)
        if model is None or not fits(model, self.ordering):
            model = self.model
        options = kwargs if return_inferencedata else {}
        request = checked_request(
            model, 1, draws, return_inferencedata=return_inferencedata, idata_kwargs=options
        )
        rng = self.rng if random_seed is None else as_generator(random_seed, "random_seed")
        points = self._draws(as_expression(rng.standard_normal((draws, self.ddim)))).eval()
        vectors = Space(model, self.ordering).target_vectors(points)
        return result_of_points(model, model._target(), vectors[None], request=request)

    def sample_node(
        self,
        node: Expression | Sequence[Expression],
        size: Operand | None = None,
        deterministic: Operand = False,
        more_replacements: Replacements = None,
    ) -> Any:
        """Return an expression of the model, with draws from this in place of its free variables.

        Each `eval()` of the result draws again, from the approximation as it then is.

        Parameters
        ----------
        node : expression, or a list of them
        size : int, optional
            The length of a new first axis, of independent draws.
        deterministic : bool
            Whether to use the approximation's mean and not a draw.
        more_replacements : dict, optional
            Values for parts of the model, such as new data.

        Returns
        -------
        tensor or list of tensors
            One for each of `node`, of its shape; or, with a `size`, of ``(size, *shape)``.
        """
        space = Space(self.model, self.ordering, more_replacements)
        draws = self._draws(_noise(1 if size is None else size, self.ddim))
        if deterministic is not False:
            draws = where(deterministic, self.mean, draws)
        rule = _at_point if size is None else _at_each_point
        nodes = node if isinstance(node, list | tuple) else [node]
        sampled = [apply(rule, space.written(x), space.point, draws) for x in nodes]
        return sampled if isinstance(node, list | tuple) else sampled[0]

    def __repr__(self) -> str:
        return f"Approximation{{{' & '.join(map(repr, self.groups))}}}"
