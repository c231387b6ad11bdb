"""The families of approximations: independent normals, one joint normal, and particles."""

# Each family has keywords of its own.
# mypy: disable-error-code="override"

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from priory._base.limits import check_dense
from priory._base.types import Array, Floats, Seed
from priory._base.validation import as_count, as_finite, as_number
from priory._graph.array import Expression, apply
from priory._graph.functions import log, minimum, softplus, sqrt, where
from priory._graph.node import Node, constant
from priory._graph.numpy_rules import matrices
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import scatter, take
from priory.pymc._model import Model
from priory.pymc.variational._space import Space, vectors_of
from priory.pymc.variational._step import Parameter
from priory.pymc.variational.opvi import (
    Approximation,
    Group,
    ParametrizationError,
    _at_each_point,
)

__all__ = ["Empirical", "FullRank", "MeanField", "sample_approx"]

Start = Mapping[Any, Any] | None


class _Softplus(Expression):
    """It evaluates with no graph, since a `Tracker` asks at every iteration."""

    def eval(self, inputs_to_values: Mapping[Any, Any] | None = None, **options: Any) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(np.logaddexp(0, self.arguments[0].eval(inputs_to_values)))


class MeanFieldGroup(Group):
    """Independent normals, with means `mu` and standard deviations ``softplus(rho)``."""

    names = ("mean_field", "mf")
    keywords = ("start", "start_sigma")

    def _first_values(self, start: Start = None, start_sigma: Start = None) -> dict[str, Floats]:
        rho = np.zeros(self.ddim)
        blocks = {v.name: self.ordering[v.value_name] for v in self.group} | self.ordering
        for key, value in (start_sigma or {}).items():
            name = getattr(key, "name", key)
            if name in blocks:
                sigma = np.abs(as_finite(f"start_sigma of {name!r}", value)).ravel()
                if not sigma.all():
                    raise ValueError(f"start_sigma of {name!r} must not be 0")
                rho[blocks[name].slice] = sigma + np.log(-np.expm1(-sigma))  # undoes softplus
            elif not any(name in (v.name, v.value_name) for v in self.model.free_RVs):
                raise KeyError(f"start_sigma has {name!r}, which is no free variable")
        return {"mu": self._start(start), "rho": rho}

    @property
    def mean(self) -> Expression:
        return self.shared_params["mu"]

    @property
    def rho(self) -> Expression:
        """The standard deviations, before softplus makes them positive."""
        return self.shared_params["rho"]

    @property
    def std(self) -> Expression:
        return _Softplus(el.softplus, (self.rho,))

    @property
    def cov(self) -> Expression:
        return apply(matrices.diag, self.std**2)

    def _draws(self, noise: Expression) -> Expression:
        return self.mean + self.std * noise

    def _log_determinant(self) -> Expression:
        return log(self.std).sum()


def _packed_product(packed: Node, vector: Node) -> Node:
    """Multiply by a lower triangle that is packed by rows, without unpacking it."""
    rows, columns = map(constant, np.tril_indices(vector.size))
    return scatter(packed * take(vector, columns), rows, vector.size)


class FullRankGroup(Group):
    """A joint normal. `L_tril` packs its Cholesky factor by rows, the diagonal before softplus."""

    names = ("full_rank", "fr")
    keywords = ("start",)

    def _first_values(self, start: Start = None) -> dict[str, Floats]:
        check_dense(self.ddim, "a full-rank approximation", "use method='advi'")
        return {"mu": self._start(start), "L_tril": np.eye(self.ddim)[self.tril_indices]}

    @property
    def tril_indices(self) -> tuple[Any, ...]:
        """The row and column of each entry of `L_tril`."""
        return np.tril_indices(self.ddim)

    def _diagonal(self) -> Array:
        return np.cumsum(np.arange(1, self.ddim + 1)) - 1

    def _pivots(self) -> Expression:
        return softplus(self.shared_params["L_tril"][self._diagonal()])

    def _below_diagonal(self) -> Expression:
        rows = np.arange(self.ddim)
        places = np.cumsum(rows)[:, None] + np.minimum(rows, rows[:, None])
        return where(np.tri(self.ddim, k=-1, dtype=bool), self.shared_params["L_tril"][places], 0.0)

    @property
    def L(self) -> Expression:
        """The covariance's lower Cholesky factor."""
        return self._below_diagonal() + apply(matrices.diag, self._pivots())

    @property
    def mean(self) -> Expression:
        return self.shared_params["mu"]

    @property
    def std(self) -> Expression:
        return sqrt((self.L**2).sum(axis=1))

    @property
    def cov(self) -> Expression:
        factor = self.L
        return factor @ factor.T

    def _draws(self, noise: Expression) -> Expression:
        packed = self.shared_params["L_tril"]
        diagonal = self._diagonal()
        if noise.is_symbolic or noise.node.shape[0] > 1:
            return self.mean + self._pivots() * noise + (self._below_diagonal() @ noise.T).T
        correction = (self._pivots() - packed[diagonal]) * noise
        return self.mean + correction + apply(_packed_product, packed, noise[0])

    def _log_determinant(self) -> Expression:
        return log(self._pivots()).sum()


class EmpiricalGroup(Group):
    """Equally likely particles, which are the rows of `histogram`."""

    has_logq = False
    names = ("empirical",)
    keywords = ("trace", "size", "jitter", "start")

    def _first_values(
        self, trace: Any = None, size: int | None = None, jitter: float = 1, start: Start = None
    ) -> dict[str, Floats]:
        if trace is not None:
            return {"histogram": vectors_of(self.model, self.group, trace)}
        if size is None:
            raise ParametrizationError("an empirical approximation needs trace= or size=")
        noise = self.rng.standard_normal((as_count("the number of particles", size), self.ddim))
        return {"histogram": self._start(start) + as_number("jitter", jitter) * noise}

    @property
    def histogram(self) -> Parameter:
        """The particles, of shape (count, ddim)."""
        return self.shared_params["histogram"]

    @property
    def mean(self) -> Expression:
        return self.histogram.mean(axis=0)

    @property
    def std(self) -> Expression:
        return self.histogram.std(axis=0)

    @property
    def cov(self) -> Expression:
        centred = self.histogram - self.mean
        return centred.T @ centred / centred.node.shape[0]

    def _draws(self, noise: Expression) -> Expression:
        count = self.histogram.node.shape[0]
        rows = minimum(apply(el.ndtr, noise[:, 0]) * count, count - 1)
        return self.histogram[rows.astype(int)]


class SingleGroupApproximation(Approximation):
    """One family for all of the free variables. It also has that group's attributes."""

    _group_class: ClassVar[type[Group]]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__([self._group_class(None, *args, **kwargs)])

    def __getattr__(self, name: str) -> Any:
        if name == "groups" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.groups[0], name)


class MeanField(SingleGroupApproximation):
    """Independent normals on the unconstrained scale, which `ADVI` fits.

    Parameters
    ----------
    vfam : str, optional
        It has no effect, since the family is fixed.
    params : None
        Anything else is refused; call `set_value` on the approximation's `params`.
    random_seed : int or Generator, optional
        For the noise of the fit, and for later draws.
    model : Model, optional
        By default, the one whose `with` block is running.
    options : optional
        It has no effect.
    start : dict, optional
        The first means, by a variable's name or its transformed name.
    start_sigma : dict, optional
        The first standard deviations, on the unconstrained scale.
    **kwargs
        Any that is not None is refused.
    """

    _group_class = MeanFieldGroup

    def __init__(
        self,
        vfam: str | None = None,
        params: None = None,
        random_seed: Seed = None,
        model: Model | None = None,
        options: Any = None,
        *,
        start: Start = None,
        start_sigma: Start = None,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"start": start, "start_sigma": start_sigma}
        super().__init__(vfam, params, random_seed, model, options, **kwargs)


class FullRank(SingleGroupApproximation):
    """One joint normal on the unconstrained scale, which `FullRankADVI` fits.

    Parameters
    ----------
    vfam : str, optional
        It has no effect, since the family is fixed.
    params : None
        Anything else is refused; call `set_value` on the approximation's `params`.
    random_seed : int or Generator, optional
        For the noise of the fit, and for later draws.
    model : Model, optional
        By default, the one whose `with` block is running.
    options : optional
        It has no effect.
    start : dict, optional
        The first means, by a variable's name or its transformed name.
    **kwargs
        Any that is not None is refused.
    """

    _group_class = FullRankGroup

    def __init__(
        self,
        vfam: str | None = None,
        params: None = None,
        random_seed: Seed = None,
        model: Model | None = None,
        options: Any = None,
        *,
        start: Start = None,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"start": start}
        super().__init__(vfam, params, random_seed, model, options, **kwargs)


class Empirical(SingleGroupApproximation):
    """Particles: the draws of a trace, or `size` random points for `SVGD` to move.

    Parameters
    ----------
    trace : Result, optional
        What `pm.sample` returned. Each of its draws becomes a particle.
    size : int, optional
        Without a trace, the number of random points.
    jitter : float
        Their standard deviation on the unconstrained scale.
    start : dict, optional
        Their centre, by a variable's name or its transformed name; by default the initial point.
    random_seed : int or Generator, optional
    model : Model, optional
        By default, the one whose `with` block is running.
    **kwargs
        Those of `Group`.
    """

    _group_class = EmpiricalGroup

    def __init__(
        self,
        trace: Any = None,
        size: int | None = None,
        *,
        jitter: float = 1,
        start: Start = None,
        random_seed: Seed = None,
        model: Model | None = None,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"trace": trace, "size": size, "jitter": jitter, "start": start}
        super().__init__(random_seed=random_seed, model=model, **kwargs)

    def evaluate_over_trace(self, node: Expression) -> Expression:
        """Return an expression of the model at each particle, along a new first axis.

        Parameters
        ----------
        node : tensor
            An expression of the model's variables.

        Returns
        -------
        tensor
            Of shape ``(particles, *shape)``.
        """
        space = Space(self.model, self.ordering)
        return apply(_at_each_point, space.written(node), space.point, self.histogram)


def sample_approx(approx: Approximation, draws: int = 100, include_transformed: bool = True) -> Any:
    """Return ``approx.sample(draws)``, by default with the transformed variables too.

    Parameters
    ----------
    approx : Approximation
    draws : int
    include_transformed : bool
        Whether the posterior also has unconstrained values, such as ``sigma_log__``.

    Returns
    -------
    Result
        Its posterior is one chain.
    """
    return approx.sample(draws, include_transformed=include_transformed)
