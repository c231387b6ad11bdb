"""The classifier."""

from typing import Any

import numpy as np
from scipy.special import entr
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from priory._base.limits import MAX_CLASSES
from priory._base.types import Array, Floats
from priory._base.validation import as_count, as_positive
from priory._estimators.base import BayesianMLP, Uncertainty
from priory._estimators.cells import is_missing
from priory._estimators.problem import Problem


def _as_labels(y: Array) -> Array:
    """Return labels of one kind, in the dtype that suits it."""
    if y.dtype.kind in "OfUmM":
        for row, label in enumerate(y.tolist()):
            if is_missing(label) or label in (np.inf, -np.inf):
                raise ValueError(f"y has {label!r} in row {row}, not a label; drop rows with NaN")
    if y.dtype.kind == "O":
        is_text = [isinstance(label, str) for label in y]
        if any(is_text) and not all(is_text):
            examples = y[is_text.index(True)], y[is_text.index(False)]
            raise ValueError(f"y mixes text and other labels, such as {examples}; use one kind")
        y = y if all(is_text) else np.array(y.tolist())
    if y.dtype.kind in "fc":
        check_classification_targets(y)  # refuses a continuous target
    return y


class BayesianMLPClassifier(ClassifierMixin, BayesianMLP):
    """A Bayesian neural network for classification, with nothing to tune.

    The parameters are those of `BayesianMLPRegressor`.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    converged_, feature_relevance_
        As for `BayesianMLPRegressor`.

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

    def _problem(self, X: Floats, y: Array, weights: Floats, source: Array) -> Problem:
        self.classes_, numbers = np.unique(_as_labels(y), return_inverse=True)
        kept = weights > 0
        if np.ptp(numbers[kept]) == 0:
            only = self.classes_[numbers[kept][0]]
            raise ValueError(f"y has only one class, {only}, in the rows that have weight")
        n_classes = as_count("the number of classes", len(self.classes_), maximum=MAX_CLASSES)
        return Problem(X[kept], numbers[kept].astype(float), weights[kept], source, n_classes)

    def _draws(self, inputs: Floats) -> Floats:
        return np.concatenate([member.probabilities(inputs) for member in self._members])

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each of `classes_`, of shape (rows, classes)."""
        return self._in_blocks(X, lambda inputs, _: self._draws(inputs).mean(axis=0))

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def sample_proba(self, X: Any) -> Floats:
        """Return each posterior draw's probabilities, of shape (draws, rows, classes)."""
        return self._in_blocks(X, lambda inputs, _: self._draws(inputs).swapaxes(0, 1)).swapaxes(
            0, 1
        )

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Return a central interval for each probability, of shape (rows, classes, 2)."""
        ends = 0.5 + as_positive("level", level, below=1) * np.array([-0.5, 0.5])
        return self._in_blocks(
            X, lambda inputs, _: np.moveaxis(np.quantile(self._draws(inputs), ends, axis=0), 0, -1)
        )

    def uncertainty(self, X: Any) -> Uncertainty:
        """Return entropies in nats: of the prediction, of a draw on average, and the difference."""

        def entropies(inputs: Floats, _: slice) -> Floats:
            draws = self._draws(inputs)
            total = entr(draws.mean(axis=0)).sum(axis=1)
            aleatoric = np.minimum(entr(draws).sum(axis=2).mean(axis=0), total)
            return np.column_stack([total, aleatoric, total - aleatoric])

        return Uncertainty(*self._in_blocks(X, entropies).T)

    def _target_entries(self) -> dict[str, Any]:
        labels, dtype = self.classes_, self.classes_.dtype
        if dtype.kind == "O" and not all(isinstance(label, str) for label in labels):
            raise TypeError(f"labels such as {labels[0]!r} cannot be saved; use text or numbers")
        spelt = labels.astype(str) if dtype.kind in "SmM" else labels
        spelt = labels.astype(np.int64) if dtype.kind == "m" else spelt
        return {"classes": spelt.tolist(), "class_dtype": dtype.str}

    def _restore_target(self, header: dict[str, Any]) -> int:
        self.classes_ = np.array(header["classes"], dtype=header["class_dtype"]).reshape(-1)
        return as_count("the number of classes", len(self.classes_), 2)
