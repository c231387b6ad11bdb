"""What the classifier and the regressor share: fitting, prediction in blocks, and saving."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from priory._base import storage
from priory._base.alerts import ConvergenceWarning, warn
from priory._base.limits import MAX_EFFORT, check_memory
from priory._base.threads import mapper, one_blas_thread, spans, thread_count
from priory._base.types import Array, FilePath, Floats
from priory._base.validation import (
    as_choice,
    as_count,
    as_generator,
    as_positive,
    as_row_weights,
    private_generators,
)
from priory._estimators import linearised, review, sampled
from priory._estimators.cells import columns_of
from priory._estimators.encoding import Encoding
from priory._estimators.ensemble import Member
from priory._estimators.problem import Problem

_CHAINS = 6
_BLOCK = 2**20  # numbers that a block of predictions works on


class Uncertainty(NamedTuple):
    """For each row, the `total`, and its parts: noise, and lack of knowledge."""

    total: Floats
    aleatoric: Floats
    epistemic: Floats


def as_generator_for(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31, size=4)
    return as_generator(random_state, "random_state")


class BayesianMLP(BaseEstimator):
    _kind: ClassVar[str]
    _members: list[Member]
    _encoding: Encoding
    n_features_in_: int
    converged_: bool
    feature_relevance_: Floats

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int | None = None,
        activation: str | None = None,
        *,
        method: str = "mcmc",
        effort: float = 1.0,
        n_jobs: int | None = None,
        progress: bool | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.method = method
        self.effort = effort
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_members")

    def _problem(self, X: Floats, y: Array, weights: Floats, source: Array) -> Problem:
        """Learn how to read y, and return the rows that count."""
        raise NotImplementedError

    def _finish(self, problem: Problem, members: list[Member]) -> None:
        """Learn what else the predictions need."""

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_") or name == "_members"]:
            delattr(self, name)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to a table of numbers, text, categories and booleans, with any cells missing.

        A row of `sample_weight` 2 counts as two observations, so weights that only rank the rows
        should average 1. After an error or Ctrl-C the estimator is unfitted.
        """
        self._forget()
        try:
            with one_blas_thread, np.errstate(all="ignore"):
                self._fit(X, y, sample_weight)
        except BaseException:
            self._forget()
            raise
        if not self.converged_:
            warn(
                f"the predictions had not yet settled; raise effort from {self.effort}",
                ConvergenceWarning,
            )
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        method = as_choice("method", self.method, ("mcmc", "laplace"))
        activation = self.activation
        if activation is not None:
            as_choice("activation", activation, ("tanh", "relu"))
        effort, hidden = as_positive("effort", self.effort, MAX_EFFORT), self._hidden()
        n_threads = thread_count(self.n_jobs)
        generators = private_generators(as_generator_for(self.random_state), _CHAINS)

        columns = columns_of(X)
        validate_data(self, X, y, skip_check_array=True)
        y = self._one_column(y, len(columns[0].values))
        weights = as_row_weights(sample_weight, len(y))
        self._encoding = encoding = Encoding.learn(columns, weights)
        problem = self._problem(encoding.apply(columns), y, weights, encoding.source)
        if method == "laplace":
            members, self.converged_ = linearised.fit(
                problem, hidden, activation, effort, n_threads, generators
            )
        else:
            members = sampled.fit(
                problem, hidden, activation, effort, n_threads, self.progress, generators
            )
            self.converged_ = review.has_converged(problem, members)
        self.feature_relevance_ = review.relevance(problem, members)
        self._finish(problem, members)
        self._members = members

    def _hidden(self) -> tuple[int, ...] | None:
        sizes: Any = self.hidden_layer_sizes
        if sizes is None:
            return None
        return tuple(as_count("hidden_layer_sizes", n) for n in np.atleast_1d(sizes).tolist())

    def _one_column(self, y: Any, n_rows: int) -> Array:
        if hasattr(y, "toarray"):
            raise TypeError("y is a sparse matrix; pass y.toarray()")
        values = np.asarray(y)
        if np.ma.is_masked(y) or (values.dtype.kind == "U" and isinstance(y, list | tuple)):
            values = np.ma.asarray(y, dtype=object).filled(np.nan)
        if values.ndim == 2 and values.shape[1] > 1:
            raise ValueError(
                f"y has {values.shape[1]} columns, and this estimator predicts one; wrap it in "
                f"sklearn.multioutput.MultiOutput{self._kind.title()}"
            )
        values = column_or_1d(values, warn=True)
        if len(values) != n_rows:
            raise ValueError(
                f"y has {len(values)} values; it needs {n_rows}, one for each row of X"
            )
        return np.asarray(values)

    def _in_blocks(
        self, X: Any, work: Callable[[Floats, slice], Array], in_order: bool = False
    ) -> Array:
        """Return what `work` gives, with rows first, for the inputs of each block of rows."""
        check_is_fitted(self)
        columns = columns_of(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        n_rows = len(columns[0].values)
        width = sum(len(m.draws) * max(2, m.network.n_outputs) for m in self._members)
        blocks = spans(n_rows, max(48, _BLOCK // (width + len(self._encoding.source))))

        def block(span: tuple[int, int]) -> Array:
            return work(self._encoding.apply([c.cut(*span) for c in columns]), slice(*span))

        first = block(blocks[0])
        check_memory(n_rows * first[0].nbytes, "the result", "pass X in blocks")
        result = np.empty((n_rows, *first.shape[1:]))
        result[: len(first)] = first

        def fill(span: tuple[int, int]) -> None:
            result[slice(*span)] = block(span)

        with mapper(1 if in_order else min(len(blocks) - 1, thread_count(self.n_jobs))) as run:
            list(run(fill, blocks[1:]))
        return result

    def relevance_by_name(self) -> dict[str, float]:
        """Return `feature_relevance_` by feature name, the most relevant first."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        order = np.argsort(-self.feature_relevance_, kind="stable")
        return {str(names[j]): float(self.feature_relevance_[j]) for j in order}

    def _target_entries(self) -> dict[str, Any]:
        raise NotImplementedError

    def _restore_target(self, header: dict[str, Any]) -> int:
        """Take in what `_target_entries` gave, and return the number of classes."""
        raise NotImplementedError

    def save(self, path: FilePath) -> None:
        """Write the fitted estimator to a file that `priory.load` reads. It holds no pickle.

        A `random_state` that is not an integer is saved as None.
        """
        check_is_fitted(self)
        settings = {name: np.asarray(value).tolist() for name, value in self.get_params().items()}
        if not isinstance(settings["random_state"], int):
            settings["random_state"] = None
        header, arrays = self._encoding.contents()
        names = getattr(self, "feature_names_in_", None)
        header |= {
            "settings": settings,
            "feature_names": None if names is None else names.tolist(),
            "converged": self.converged_,
            "members": [],
            **self._target_entries(),
        }
        for index, member in enumerate(self._members):
            entry, own_arrays = member.contents(f"member{index}")
            header["members"].append(entry)
            arrays |= own_arrays
        storage.write(path, self._kind, header, {**arrays, "relevance": self.feature_relevance_})

    @classmethod
    def _restore(cls, archive: storage.Archive) -> Self:
        header = archive.header
        self = cls(**header["settings"])
        if isinstance(self.hidden_layer_sizes, list):
            self.hidden_layer_sizes = tuple(self.hidden_layer_sizes)
        self._encoding = Encoding.restore(archive)
        self.n_features_in_ = len(self._encoding.levels)
        if (names := header["feature_names"]) is not None:
            self.feature_names_in_ = np.array(names, dtype=object).reshape(self.n_features_in_)
        self.converged_ = bool(header["converged"])
        self.feature_relevance_ = archive.array("relevance", (self.n_features_in_,))
        sizes = len(self._encoding.source), self._restore_target(header)
        self._members = [
            Member.restore(archive, f"member{index}", header["members"][index], *sizes)
            for index in range(as_count("members", len(header["members"])))
        ]
        return self
