"""The regressor."""

from collections.abc import Sequence
from typing import Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from priory._base.types import Array, Floats
from priory._base.validation import as_choice, as_numbers, as_positive, as_random_state
from priory._core.dispatch import kernel
from priory._estimators.base import BayesianMLP, Uncertainty
from priory._estimators.families import Observations, likelihood_names
from priory._estimators.families.correlated import CorrelatedNormal
from priory._estimators.fit import Fit, Predictor
from priory._estimators.observations import read_observations
from priory._estimators.protocols import TableLike
from priory._estimators.tables import Table

_LARGEST_Y = 1e140  # its square leaves room below float64's limit of 1e308


class BayesianMLPRegressor(RegressorMixin, BayesianMLP):
    """A Bayesian neural network for regression, with nothing to tune.

    It scales the inputs and the target itself. With several columns of y, every result that is
    described below for a row has one more axis, after the rows', for the columns.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, optional
        By default a mix of small networks, wider for more rows. A linear path runs beside the
        hidden layers, and ``()`` leaves that alone.
    activation : {"tanh", "relu"}, optional
        By default tanh. A third of the chains use ReLU for classes, or when rows are scarce.
    likelihood : str
        The distribution of y. ``"auto"`` chooses from y's values, and from short fits that are
        judged on left-out rows. The others are ``"normal"``; ``"student"``, for symmetric noise
        with outliers; ``"mixture"``, for skewed or two-peaked noise; ``"positive"``, for amounts;
        ``"hurdle"``, for amounts that may be zero; ``"count"``; and ``"ordinal"``, for scores.
    method : {"mcmc", "laplace"}
        ``"mcmc"`` samples six networks, with learnt priors and noise that may vary with the input.
        ``"laplace"`` is faster and less accurate: three linearised networks, with constant noise.
    effort : float
        Scales the budget of gradients, and so the time.
    warm_start : bool
        If True, `fit` continues the last fit when most of the rows are the same. Pass all the rows,
        old and new. It starts afresh when it must: for a new level, say, or twice the rows.
    n_jobs : int, optional
        Threads; by default every core. The result does not depend on it.
    progress : bool, optional
        By default a bar appears on a terminal or in a notebook after a second of fitting.
    random_state : int, RandomState or Generator, optional
        An integer makes the fit repeatable.

    Attributes
    ----------
    likelihood_ : str
        The likelihood that was used.
    converged_ : bool
        Whether the predictions had settled. If not, a warning asks for more `effort`.
    feature_relevance_ : ndarray of shape (columns,)
        Each column's share in the variation of the prediction; see also `relevance_by_name`.
    noise_correlation_ : ndarray of shape (columns of y, columns of y)
        Only with several columns of y.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-3, 3, (300, 1))
    >>> model = BayesianMLPRegressor(random_state=0).fit(X, rng.normal(np.sin(X[:, 0]), 0.1))
    >>> mean, std = model.predict([[1.57]], return_std=True)
    >>> mean.round(1), std.round(1)
    (array([1.]), array([0.1]))
    >>> model.fit(X, rng.poisson(np.exp(X[:, 0]))).likelihood_
    'count'
    """

    _kind = "regressor"
    likelihood_: str

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int | None = None,
        activation: str | None = None,
        *,
        likelihood: str = "auto",
        method: str = "mcmc",
        effort: float = 1.0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        progress: bool | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
    ) -> None:
        self.likelihood = likelihood
        super().__init__(
            hidden_layer_sizes,
            activation,
            method=method,
            effort=effort,
            warm_start=warm_start,
            n_jobs=n_jobs,
            progress=progress,
            random_state=random_state,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        y_std: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Self:
        """Fit to a table and its targets.

        Parameters
        ----------
        X : table of shape (rows, columns)
            An array, a sparse matrix, or a pandas, Polars or Arrow table. It may hold numbers,
            text, categories, booleans and dates, with any cells missing.
        y : array_like of shape (rows,) or (rows, columns of y)
            Several columns get normal noise, with a learnt correlation.
        sample_weight : float or array_like of shape (rows,), optional
            How many observations each row counts as, so weights that only rank the rows should
            average 1.
        y_std : float or array_like of shape (rows,), optional
            The known standard error of each y. Any further scatter is learnt, and predictions are
            of a y that is measured without error.
        censored : array_like of bool, of shape (rows,), optional
            True where y is only a lower bound, as for a patient who is still alive.

        Returns
        -------
        self
            After an error or Ctrl-C it is unfitted, or with `warm_start` as it was.
        """

        def read_y(n_rows: int, kept: Array) -> tuple[Observations, None]:
            as_choice("likelihood", self.likelihood, likelihood_names())
            observed = read_observations(y, y_std, censored, n_rows).take(kept)
            if len(observed.y) == 1:
                raise ValueError("there is 1 sample with weight, which says nothing of the noise")
            if (largest := np.abs(observed.y).max()) > _LARGEST_Y:
                raise ValueError(f"y reaches {largest:g}, and variances would overflow; rescale it")
            if observed.censored is not None and observed.censored.all():
                raise ValueError("every row is censored; True marks a y that is only a lower bound")
            return observed, None

        return self._fit(X, sample_weight, self.likelihood, read_y)

    def _adopt(self, model: Predictor) -> None:
        super()._adopt(model)
        self.likelihood_ = model.family.name
        self._noise = as_random_state(self.random_state)  # runs on from call to call
        if isinstance(model, Fit) and isinstance(model.family, CorrelatedNormal):
            self.noise_correlation_ = model.family.correlation(model.ensemble.constant_outputs)

    def _n_targets(self) -> int:
        """Return how many columns of y `fit` was given."""
        return len(self.noise_correlation_) if hasattr(self, "noise_correlation_") else 1

    def _observed(
        self,
        table: Table,
        y: ArrayLike,
        y_std: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Observations:
        """Read a y that must have the columns that `fit` was given."""
        observed = read_observations(y, y_std, censored, len(table.codes))
        given = observed.y[0].size
        fitted = self._n_targets()
        if given != fitted:
            raise ValueError(f"y has {given} columns, and had {fitted} in fit")
        return observed

    def _moments(self, X: TableLike) -> tuple[Floats, Floats, Floats]:
        """Return each row's mean, the noise's variance, and the variance of the mean."""

        def moments(outputs: Floats, _: slice) -> Floats:
            parts = map(np.ascontiguousarray, self._model.family.moments(outputs))
            return kernel("predictive").pool(*parts)

        pooled = self._in_blocks(self._read(X), moments)
        return pooled[..., 0].copy(), pooled[..., 1], pooled[..., 2]

    @overload
    def predict(self, X: TableLike, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: TableLike, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: TableLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Return the mean of a new observation.

        Parameters
        ----------
        X : table of shape (rows, columns)
        return_std : bool
            Whether to return its standard deviation too, noise included.

        Returns
        -------
        ndarray of shape (rows,), or two of them
        """
        mean, noise, function = self._moments(X)
        return (mean, np.sqrt(noise + function)) if return_std else mean

    def predict_quantiles(self, X: TableLike, quantiles: ArrayLike) -> Floats:
        """Return quantiles of a new observation.

        Parameters
        ----------
        X : table of shape (rows, columns)
        quantiles : float or array_like of shape (quantiles,)
            Each strictly between 0 and 1.

        Returns
        -------
        ndarray of shape (rows, quantiles), or (rows,) for one float
            The least y at which `predict_cdf` reaches each. It is a value that y can have.
        """
        levels = as_numbers("quantiles", quantiles)
        if levels.ndim > 1 or levels.size == 0 or not np.all((levels > 0) & (levels < 1)):
            raise ValueError(f"quantiles must be numbers between 0 and 1, got {quantiles!r}")

        def solve(outputs: Floats, _: slice) -> Floats:
            predictive = self._model.family.predictive(outputs)
            return np.stack([predictive.quantile(level) for level in levels.flat], axis=-1)

        result = self._in_blocks(self._read(X), solve)
        return result if levels.ndim else result[..., 0]

    def predict_interval(self, X: TableLike, level: float = 0.9) -> Floats:
        """Return the central interval for a new observation.

        Parameters
        ----------
        X : table of shape (rows, columns)
        level : float
            The probability inside it. For counts, scores and zeros it holds at least that.

        Returns
        -------
        ndarray of shape (rows, 2)
        """
        tail = max((1 - as_positive("level", level, below=1)) / 2, np.finfo(float).eps)
        return self.predict_quantiles(X, [tail, 1 - tail])

    def predict_cdf(self, X: TableLike, y: ArrayLike) -> Floats:
        """Return the probability that a new observation is at most y.

        Parameters
        ----------
        X : table of shape (rows, columns)
        y : float or array_like of shape (rows,)

        Returns
        -------
        ndarray of shape (rows,)
            One minus it is the chance of exceeding y, or of surviving until then.
        """
        table = self._read(X)
        if np.ndim(y) == 0:
            y = np.full((len(table.codes), self._n_targets()), y)
        values = self._observed(table, y).y
        predictive = self._model.family.predictive
        with np.errstate(over="ignore"):
            return self._in_blocks(table, lambda out, rows: predictive(out).cdf(values[rows]))

    def log_predictive_density(
        self,
        X: TableLike,
        y: ArrayLike,
        *,
        y_std: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Floats:
        """Return the log density of each y, in y's own units.

        Parameters
        ----------
        X, y, y_std, censored
            As for `fit`.

        Returns
        -------
        ndarray of shape (rows,)
            For a count, a score, a hurdle's zero or a censored row it is a log probability. It is
            minus infinity for a y that `likelihood_` cannot give, and joint over several columns.
        """
        table = self._read(X)
        observed = self._observed(table, y, y_std, censored)
        family = self._model.family
        family.check_extras(observed)

        def density(outputs: Floats, rows: slice) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):
                return family.log_density(outputs, observed.take(rows))

        return self._in_blocks(table, density)

    def leave_one_out(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        y_std: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Floats:
        """Return each training row's `log_predictive_density`, as if the fit had not seen it.

        Parameters
        ----------
        X, y, sample_weight, y_std, censored
            What `fit` was given, or some of its rows.

        Returns
        -------
        ndarray of shape (rows,)
            Its mean estimates the score on new rows, and its lowest values mark the rows that the
            others do not explain. Nothing is fitted again.
        """
        table = self._read(X)
        return self._leave_one_out(table, self._observed(table, y, y_std, censored), sample_weight)

    def sample_function(self, X: TableLike) -> Floats:
        """Return each posterior draw's mean of y, with no noise.

        Parameters
        ----------
        X : table of shape (rows, columns)

        Returns
        -------
        ndarray of shape (draws, rows)
            A draw is the same function in every call.
        """

        def means(outputs: Floats, _: slice) -> Floats:
            return self._model.family.moments(outputs)[0].swapaxes(0, 1)

        return self._in_blocks(self._read(X), means, np.random.default_rng(0)).swapaxes(0, 1)

    def sample_predictive(
        self,
        X: TableLike,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
    ) -> Floats:
        """Return a new observation from each posterior draw.

        Parameters
        ----------
        X : table of shape (rows, columns)
        random_state : int, RandomState or Generator, optional
            By default the noise comes from a stream that `fit` seeded, and differs in each call.

        Returns
        -------
        ndarray of shape (draws, rows)
        """
        table = self._read(X)
        rng = self._noise if random_state is None else as_random_state(random_state)

        def sample(outputs: Floats, _: slice) -> Floats:
            return self._model.family.predictive(outputs).sample(rng).swapaxes(0, 1)

        return self._in_blocks(table, sample, rng).swapaxes(0, 1)

    def uncertainty(self, X: TableLike) -> Uncertainty:
        """Return the variance of a new observation, split into noise and lack of knowledge.

        Parameters
        ----------
        X : table of shape (rows, columns)

        Returns
        -------
        Uncertainty
            Arrays of shape (rows,), in the square of y's units. ``aleatoric`` is the noise's
            variance, averaged over the draws; ``epistemic`` is the variance of the draws' means;
            and ``total`` is their sum.
        """
        _, noise, function = self._moments(X)
        return Uncertainty(noise + function, noise, function)
