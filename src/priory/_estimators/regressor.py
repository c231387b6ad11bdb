"""The regressor."""

from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from priory._base.types import Array, Floats
from priory._base.validation import as_number, as_positive, as_vector
from priory._estimators import review
from priory._estimators.base import BayesianMLP, Uncertainty, as_generator_for
from priory._estimators.cells import columns_of
from priory._estimators.encoding import FARTHEST, centre_and_scale
from priory._estimators.ensemble import Member, Mixture, pooled
from priory._estimators.problem import Problem


def _first_of_each(table: Floats) -> Array:
    """Return the index of the first copy of each row."""
    rows = np.ascontiguousarray(table + 0.0).view(f"V{8 * table.shape[1]}").ravel()
    return np.sort(np.unique(rows, return_index=True)[1])


def _without_copies(X: Floats, y: Floats) -> Array:
    """Return the rows to use.

    Equal inputs that nearly always have equal y are copies, not repeated measurements, and would
    pass for proof that there is no noise. So each then counts once.
    """
    distinct, n_inputs = _first_of_each(np.column_stack([X, y])), len(_first_of_each(X))
    agree, differ = len(y) - len(distinct), len(distinct) - n_inputs
    return distinct if agree > 0 and differ < 0.1 * n_inputs else np.arange(len(y))


def _resolution(y: Floats) -> float:
    """Return the step of y's grid, or 0 if its values hardly repeat."""
    values = np.unique(y.round(9))
    return float(np.quantile(np.diff(values), 0.1)) if 1 < len(values) < 0.8 * len(y) else 0.0


class BayesianMLPRegressor(RegressorMixin, BayesianMLP):
    """A Bayesian neural network for regression, with nothing to tune.

    It standardises the inputs and the target itself.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, optional
        By default a mix of small networks, wider for more rows. ``()`` is a linear model.
    activation : {"tanh", "relu"}, optional
        By default tanh, and ReLU in a third of a classifier's chains.
    method : {"mcmc", "laplace"}
        ``"mcmc"`` samples six networks, with learnt priors and noise that may vary with the input.
        ``"laplace"`` is faster and less accurate: three linearised networks, with constant noise.
    effort : float
        Scales the budget of gradients, and so the time.
    n_jobs : int, optional
        Threads; by default every core. The result does not depend on it.
    progress : bool, optional
        By default a bar appears on a terminal or in a notebook after a second of sampling.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    converged_ : bool
        Whether the predictions had settled. If not, a warning asks for more `effort`.
    feature_relevance_ : ndarray of shape (n_features_in_,)
        Each column's share in the variation of the prediction; see also `relevance_by_name`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-3, 3, (300, 1))
    >>> model = BayesianMLPRegressor(random_state=0).fit(X, rng.normal(np.sin(X[:, 0]), 0.1))
    >>> mean, std = model.predict([[1.57]], return_std=True)
    >>> mean.round(1), std.round(1)
    (array([1.]), array([0.1]))
    """

    _kind = "regressor"

    def _problem(self, X: Floats, y: Array, weights: Floats, source: Array) -> Problem:
        kept = weights > 0
        X, y, weights = X[kept], as_vector("y", y)[kept], weights[kept]
        if len(y) == 1:
            raise ValueError("there is 1 sample with weight, which says nothing of the noise")
        if np.abs(y).max() > 1e140:
            raise ValueError(
                f"y reaches {np.abs(y).max():g}, and variances would overflow; rescale it"
            )
        centre, scale = centre_and_scale(y[:, None], weights)
        self._centre, self._scale = centre.item(), scale.item() or abs(centre.item()) or 1.0
        y = np.clip((y - self._centre) / self._scale, -FARTHEST, FARTHEST)
        rows = _without_copies(X, y)
        return Problem(X[rows], y[rows], weights[rows], source, 0, _resolution(y[rows]))

    def _finish(self, problem: Problem, members: list[Member]) -> None:
        self._width = review.width_factor(problem, members) if members[0].mode is None else 1.0

    def _draws(self, inputs: Floats) -> Mixture:
        return pooled([member.mixture(inputs) for member in self._members]).narrowed(self._width)

    def _predictive(self, inputs: Floats) -> Mixture:
        if self._members[0].mode is None:
            return self._draws(inputs)
        return pooled([member.mixture(inputs).collapsed() for member in self._members])

    @overload
    def predict(self, X: Any, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: Any, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Return the predictive mean and, if asked, its standard deviation, noise included."""

        def moments(inputs: Floats, _: slice) -> Floats:
            normal = self._draws(inputs).collapsed()
            return self._scale * np.column_stack([normal.means[0], normal.scales[0]])

        offset, std = self._in_blocks(X, moments).T
        return (self._centre + offset, std.copy()) if return_std else self._centre + offset

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Return the central interval for a new observation, of shape (rows, 2)."""
        tail = (1 - as_positive("level", level, below=1)) / 2

        def ends(inputs: Floats, _: slice) -> Floats:
            mixture = self._predictive(inputs)
            mirrored = mixture._replace(means=-mixture.means)
            return np.column_stack([mixture.quantile(tail), -mirrored.quantile(tail)])

        standard = self._in_blocks(X, ends)
        return self._centre + self._scale * standard

    def log_predictive_density(self, X: Any, y: ArrayLike) -> Floats:
        """Return the log density of each y, in y's own units, of shape (rows,)."""
        values = as_vector("y", y, len(columns_of(X)[0].values), "row of X")

        def density(inputs: Floats, rows: slice) -> Floats:
            with np.errstate(over="ignore"):
                standard = (values[rows] - self._centre) / self._scale
                return self._predictive(inputs).log_density(standard) - np.log(self._scale)

        return self._in_blocks(X, density)

    def sample_predictive(self, X: Any, random_state: Any = None) -> Floats:
        """Return a new observation from each posterior draw, of shape (draws, rows).

        The noise follows `random_state`, or else the estimator's own.
        """
        rng = as_generator_for(self.random_state if random_state is None else random_state)

        def sample(inputs: Floats, _: slice) -> Floats:
            return self._centre + self._scale * self._draws(inputs).sample(rng).T

        return self._in_blocks(X, sample, in_order=True).T

    def uncertainty(self, X: Any) -> Uncertainty:
        """Return variances: of the prediction, of the noise, and of the unknown function."""

        def variances(inputs: Floats, _: slice) -> Floats:
            draws = self._draws(inputs)
            noise, function = draws.noise_variance(), draws.means.var(axis=0)
            return np.column_stack([noise + function, noise, function]) * np.square(self._scale)

        return Uncertainty(*self._in_blocks(X, variances).T)

    def _target_entries(self) -> dict[str, Any]:
        return {"centre": self._centre, "scale": self._scale, "width": self._width}

    def _restore_target(self, header: dict[str, Any]) -> int:
        self._centre = as_number("centre", header["centre"])
        self._scale, self._width = (as_positive(name, header[name]) for name in ("scale", "width"))
        return 0
