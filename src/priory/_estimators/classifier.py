"""The classifier."""

from collections.abc import Callable
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr
from sklearn.base import ClassifierMixin

from priory._base.limits import MAX_CLASSES
from priory._base.types import Array, Floats
from priory._base.validation import as_count, as_positive, as_row_weights
from priory._estimators.base import BayesianMLP, Uncertainty
from priory._estimators.families import Classes, Observations
from priory._estimators.protocols import Header, TableLike
from priory._estimators.tables import label_numbers, labels_entry, read_labels, restore_labels


class BayesianMLPClassifier(ClassifierMixin, BayesianMLP):
    """A Bayesian neural network for classification, with nothing to tune.

    It scales the inputs itself, and averages its probabilities over the posterior of the weights.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, optional
        By default a mix of small networks, wider for more rows. A linear path runs beside the
        hidden layers, and ``()`` leaves that alone, which is logistic regression.
    activation : {"tanh", "relu"}, optional
        By default tanh, and ReLU in a third of the chains.
    method : {"mcmc", "laplace"}
        ``"mcmc"`` samples six networks, with learnt priors. ``"laplace"`` is faster and less
        accurate: three linearised networks.
    effort : float
        Scales the budget of gradients, and so the time.
    warm_start : bool
        If True, `fit` continues the last fit when most of the rows are the same. Pass all the rows,
        old and new. It starts afresh when it must: for a new class, say, or twice the rows.
    n_jobs : int, optional
        Threads; by default every core. The result does not depend on it.
    progress : bool, optional
        By default a bar appears on a terminal or in a notebook after a second of fitting.
    random_state : int, RandomState or Generator, optional
        An integer makes the fit repeatable.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, sorted.
    converged_ : bool
        Whether the predictions had settled. If not, a warning asks for more `effort`.
    feature_relevance_ : ndarray of shape (columns,)
        Each column's share in the variation of the prediction; see also `relevance_by_name`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = BayesianMLPClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    >>> model.predict_interval(X[:5]).shape
    (5, 3, 2)
    """

    _kind = "classifier"
    classes_: Array

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to a table and its labels.

        Parameters
        ----------
        X : table of shape (rows, columns)
            As for `BayesianMLPRegressor.fit`.
        y : array_like of shape (rows,)
            Labels of any one type.
        sample_weight : float or array_like of shape (rows,), optional
            How many observations each row counts as.

        Returns
        -------
        self
            After an error or Ctrl-C it is unfitted, or with `warm_start` as it was.
        """

        def read_y(n_rows: int, kept: Array) -> tuple[Observations, int]:
            self.classes_, numbers = read_labels(y, n_rows)
            if np.ptp(numbers[kept]) == 0:
                only = self.classes_[numbers[kept][0]]
                raise ValueError(f"y has only one class, {only}, in the rows that have weight")
            n_classes = as_count("the number of classes", len(self.classes_), maximum=MAX_CLASSES)
            return Observations(numbers[kept].astype(float)), n_classes

        return self._fit(X, sample_weight, "classes", read_y)

    def _from_draws(
        self, X: TableLike, work: Callable[[Floats], Floats], rng: np.random.Generator | None = None
    ) -> Floats:
        """Return what `work` makes of each block's probabilities, (draws, rows, classes)."""
        table = self._read(X)
        predictive = cast(Classes, self._model.family).predictive
        return self._in_blocks(table, lambda outputs, _: work(predictive(outputs).chances), rng)

    def predict_proba(self, X: TableLike) -> Floats:
        """Return the probability of each class, averaged over the posterior.

        Parameters
        ----------
        X : table of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of ``classes_``.
        """
        return self._from_draws(X, lambda draws: draws.mean(axis=0))

    def predict_log_proba(self, X: TableLike) -> Floats:
        """Return the natural logarithm of `predict_proba`.

        Parameters
        ----------
        X : table of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: TableLike) -> Array:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : table of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
            Labels from ``classes_``.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy: the share of the rows whose label is predicted.

        Parameters
        ----------
        X : table of shape (rows, columns)
        y : array_like of shape (rows,)
            The true labels, read as in `fit`. One that `fit` never saw counts as a miss.
        sample_weight : array_like of shape (rows,), optional
            Each row's weight in the share.

        Returns
        -------
        float
        """
        best = self.predict_proba(X).argmax(axis=1)
        weights = as_row_weights(sample_weight, len(best))
        return float(np.average(self._numbers(y, len(best)) == best, weights=weights))

    def _numbers(self, y: ArrayLike, n_rows: int) -> Array:
        numbers = label_numbers(self.classes_, y)
        if len(numbers) != n_rows:
            raise ValueError(
                f"y has {len(numbers)} values; it needs {n_rows}, one for each row of X"
            )
        return numbers

    def sample_proba(self, X: TableLike) -> Floats:
        """Return each posterior draw's probabilities.

        Parameters
        ----------
        X : table of shape (rows, columns)

        Returns
        -------
        ndarray of shape (draws, rows, classes)
            A draw is the same network in every call.
        """
        rng = np.random.default_rng(0)
        return self._from_draws(X, lambda draws: draws.swapaxes(0, 1), rng).swapaxes(0, 1)

    def predict_interval(self, X: TableLike, level: float = 0.9) -> Floats:
        """Return a central credible interval for each class's probability.

        Parameters
        ----------
        X : table of shape (rows, columns)
        level : float
            The share of the posterior draws inside it.

        Returns
        -------
        ndarray of shape (rows, classes, 2)
            The lower end, then the upper.
        """
        ends = 0.5 + as_positive("level", level, below=1) * np.array([-0.5, 0.5])
        return self._from_draws(X, lambda draws: np.moveaxis(np.quantile(draws, ends, 0), 0, -1))

    def uncertainty(self, X: TableLike) -> Uncertainty:
        """Return the entropy of each prediction, split into noise and lack of knowledge.

        Parameters
        ----------
        X : table of shape (rows, columns)

        Returns
        -------
        Uncertainty
            Arrays of shape (rows,), in nats. ``total`` is the entropy of `predict_proba`, and
            ``aleatoric`` that of a draw on average. ``epistemic`` is their difference: the mutual
            information between the label and the weights.
        """

        def entropies(draws: Floats) -> Floats:
            total = entr(draws.mean(axis=0)).sum(axis=1)
            aleatoric = np.minimum(entr(draws).sum(axis=2).mean(axis=0), total)
            return np.column_stack([total, aleatoric, total - aleatoric])

        return Uncertainty(*self._from_draws(X, entropies).T)

    def leave_one_out(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Floats:
        """Return each training label's log probability, as if the fit had not seen its row.

        Parameters
        ----------
        X, y, sample_weight
            What `fit` was given, or some of its rows.

        Returns
        -------
        ndarray of shape (rows,)
            Minus its mean estimates the log-loss on new rows. Nothing is fitted again.
        """
        table = self._read(X)
        numbers = self._numbers(y, len(table.codes)).astype(float)
        return self._leave_one_out(table, Observations(numbers), sample_weight)

    def _label_entries(self) -> Header:
        return labels_entry(self.classes_)

    def _restore_labels(self, header: Header) -> int:
        self.classes_ = restore_labels(header)
        return as_count("the number of classes", len(self.classes_), 2)
