"""What the classifier and the regressor share: fitting, prediction in blocks, and saving."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from priory._base import storage
from priory._base.alerts import ConvergenceWarning, warn
from priory._base.limits import MAX_EFFORT, check_memory
from priory._base.threads import mapper, one_blas_thread, spans, thread_count
from priory._base.types import Array, FilePath, Floats
from priory._base.validation import as_choice, as_count, as_positive, as_random_state
from priory._estimators.families import Observations
from priory._estimators.fit import Fit, Predictor, Rows, make_fit
from priory._estimators.leave_one_out import left_out_log_density
from priory._estimators.protocols import Header, TableLike
from priory._estimators.recipe import Settings
from priory._estimators.tables import Table, TableReader, column_names, count_rows, read_weights
from priory._estimators.training import TrainingData, fingerprints
from priory._estimators.version1 import Version1Fit

_BLOCK = 2**19  # numbers that a block of predictions works on
_FEWEST_BLOCK_ROWS = 16


class Uncertainty(NamedTuple):
    """The uncertainty of each row's prediction, and its two parts (Depeweg et al., 2018).

    A regressor gives variances, and a classifier entropies in nats.

    Parameters
    ----------
    total : ndarray of shape (rows,)
        The sum of the other two.
    aleatoric : ndarray of shape (rows,)
        The noise, which would remain if the function were known.
    epistemic : ndarray of shape (rows,)
        The doubt about the function, which more rows would lessen.
    """

    total: Floats
    aleatoric: Floats
    epistemic: Floats


def _rows_of(table: Table, rows: slice | Array) -> Table:
    return Table(table.numbers[rows], table.codes[rows])


class BayesianMLP(BaseEstimator):
    _kind: ClassVar[str]
    _model: Predictor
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
        warm_start: bool = False,
        n_jobs: int | None = None,
        progress: bool | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.method = method
        self.effort = effort
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _settings(self, likelihood: str) -> Settings:
        sizes = None
        if self.hidden_layer_sizes is not None:
            widths = np.atleast_1d(self.hidden_layer_sizes).tolist()
            sizes = tuple(as_count("hidden_layer_sizes", width) for width in widths)
        if self.activation is not None:
            as_choice("activation", self.activation, ("tanh", "relu"))
        if self.warm_start not in (True, False):
            raise TypeError(f"warm_start must be True or False, got {self.warm_start!r}")
        return Settings(
            hidden=sizes,
            activation=self.activation,
            is_laplace=as_choice("method", self.method, ("mcmc", "laplace")) == "laplace",
            likelihood=likelihood,
            effort=as_positive("effort", self.effort, MAX_EFFORT),
            n_threads=thread_count(self.n_jobs),
            progress=self.progress,
        )

    def _fit(
        self,
        X: TableLike,
        sample_weight: ArrayLike | None,
        likelihood: str,
        read_y: Callable[[int, Array], tuple[Observations, int | None]],
    ) -> Self:
        """`read_y` is given the number of rows and which have weight. It returns those rows' y,
        and the number of classes, or None.
        """
        before = dict(vars(self))
        past = before.get("_model") if self.warm_start else None
        self._forget()
        try:
            with one_blas_thread(), np.errstate(all="ignore"):
                settings = self._settings(likelihood)
                n_rows = count_rows(X)
                weights = read_weights(sample_weight, n_rows)
                kept = weights > 0
                reader, table = TableReader.learn(X, kept)
                self._check_columns(X, reset=True)
                observed, n_classes = read_y(n_rows, kept)
                rows = Rows(reader, _rows_of(table, kept), observed, weights[kept], n_classes)
                rng = as_random_state(self.random_state)
                outcome = make_fit(rows, settings, rng, past if isinstance(past, Fit) else None)
        except BaseException:
            self._forget()
            if past is not None:
                self.__dict__.update(before)
            raise
        self.converged_ = not outcome.troubles
        self.feature_relevance_ = outcome.relevance
        self._adopt(outcome.fit)
        if outcome.troubles:
            warn(
                f"the predictions had not yet settled: {', and '.join(outcome.troubles)}; "
                f"raise effort from {self.effort}",
                ConvergenceWarning,
            )
        return self

    def _adopt(self, model: Predictor) -> None:
        self._model = model

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_") or name == "_model"]:
            delattr(self, name)

    def _check_columns(self, X: TableLike, reset: bool) -> None:
        """Set or check `n_features_in_` and `feature_names_in_`, in scikit-learn's words."""
        if not reset and getattr(X, "shape", ())[1:] == (self.n_features_in_,):
            known = getattr(self, "feature_names_in_", None)
            if column_names(X) == (None if known is None else known.tolist()):
                return  # the usual case, which scikit-learn takes longer to see than we to predict
        count_rows(X)  # refuses what is not a table
        validate_data(self, X, reset=reset, skip_check_array=True)

    def _read(self, X: TableLike) -> Table:
        if not hasattr(self, "_model"):
            check_is_fitted(self)
        self._check_columns(X, reset=False)
        return self._model.reader.read(X)

    def _in_blocks(
        self,
        table: Table,
        work: Callable[[Floats, slice], Array],
        rng: np.random.Generator | None = None,
    ) -> Array:
        """Return what `work` gives, with rows first, for the outputs of each block of rows.

        With an `rng`, the draws are joint over the rows, and the blocks are taken in order.
        """
        model = self._model
        n_rows = len(table.codes)
        if n_rows <= _FEWEST_BLOCK_ROWS:
            return work(model.outputs(table, rng), slice(None))
        blocks = spans(n_rows, max(_FEWEST_BLOCK_ROWS, _BLOCK // model.row_size(table)))

        def block(span: tuple[int, int]) -> Array:
            return work(model.outputs(_rows_of(table, slice(*span)), rng), slice(*span))

        first = block(blocks[0])
        check_memory(n_rows * first[0].nbytes, "the result", "pass X in blocks")
        result = np.empty((n_rows, *first.shape[1:]))
        result[: len(first)] = first

        def fill(span: tuple[int, int]) -> None:
            result[slice(*span)] = block(span)

        n_threads = min(len(blocks) - 1, thread_count(self.n_jobs)) if rng is None else 1
        with mapper(n_threads) as run:
            list(run(fill, blocks[1:]))
        return result

    def _leave_one_out(
        self, table: Table, observed: Observations, sample_weight: ArrayLike | None
    ) -> Floats:
        model = self._model
        if not isinstance(model, Fit):
            raise ValueError("this model is from a file of format 1; fit it again to use this")
        weights = read_weights(sample_weight, len(observed.y))
        data = TrainingData(
            model.encoding.inputs(table), observed, weights, model.encoding.variables
        )
        is_known = np.isin(fingerprints(data.inputs, *observed), model.fingerprints)
        new_rows = np.flatnonzero(~is_known & (weights > 0))
        if len(new_rows):
            raise ValueError(
                f"row {new_rows[0]} is not one that the model was fitted to; pass what fit was "
                "given, or score new rows by their predictions"
            )
        size = max(_FEWEST_BLOCK_ROWS, _BLOCK // model.row_size(table))
        return left_out_log_density(model.ensemble, data, size)

    def relevance_by_name(self) -> dict[str, float]:
        """Return `feature_relevance_` by feature name, the most relevant first.

        Returns
        -------
        dict of str to float
            The shares add up to 1. Columns that have no names are "x0", "x1" and so on.
        """
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        order = np.argsort(-self.feature_relevance_, kind="stable")
        return {str(names[j]): float(self.feature_relevance_[j]) for j in order}

    def _label_entries(self) -> Header:
        return {}

    def _restore_labels(self, header: Header) -> int | None:
        """Take in what `_label_entries` gave, and return the number of classes, if any."""
        return None

    def save(self, path: FilePath) -> None:
        """Write the fitted estimator to a file that `priory.load` reads. It holds no pickle.

        Parameters
        ----------
        path : str or path
            Used exactly as given. A `random_state` that is not an integer is saved as None.
        """
        check_is_fitted(self)
        settings = {name: np.asarray(value).tolist() for name, value in self.get_params().items()}
        if not isinstance(settings["random_state"], int):
            settings["random_state"] = None
        header, arrays = self._model.contents()
        names = getattr(self, "feature_names_in_", None)
        header = header | {
            "settings": settings,
            "feature_names": None if names is None else names.tolist(),
            "converged": self.converged_,
            **self._label_entries(),
        }
        storage.write(path, self._kind, header, {**arrays, "relevance": self.feature_relevance_})

    @classmethod
    def _restore(cls, archive: storage.Archive) -> Self:
        header = archive.header
        self = cls(**header["settings"])
        if isinstance(self.hidden_layer_sizes, list):
            self.hidden_layer_sizes = tuple(self.hidden_layer_sizes)
        n_classes = self._restore_labels(header)
        model = Version1Fit(archive, n_classes) if header["version"] == 1 else Fit.restore(archive)
        if getattr(model.family, "n_classes", None) != n_classes:
            raise ValueError("its likelihood does not suit its target")
        self.n_features_in_ = model.reader.n_columns
        if (names := header["feature_names"]) is not None:
            self.feature_names_in_ = np.array(names, dtype=object).reshape(self.n_features_in_)
        self.converged_ = bool(header["converged"])
        self.feature_relevance_ = archive.array("relevance", (self.n_features_in_,))
        self._adopt(model)
        return self
