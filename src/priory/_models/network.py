"""A fully connected network: its shape, its prior, and its predictions."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from priory._base.limits import MAX_WEIGHTS, check_memory
from priory._base.parameters import Layout
from priory._base.threads import mapper, spans, thread_count
from priory._base.types import Floats, Seed
from priory._base.validation import (
    as_choice,
    as_count,
    as_finite,
    as_generator,
    as_positive,
    as_positive_vector,
    as_row_weights,
    as_table,
    as_vector,
)
from priory._core.dispatch import kernel
from priory._core.memory import aligned_copy
from priory._models.likelihoods import LIKELIHOODS, Likelihood
from priory._models.network_posterior import NetworkPosterior
from priory._models.tiles import TILE_ROWS, Tiles

_PIECE = 2**25  # multiply-adds in a piece of prediction: a few milliseconds


class Network:
    """The shape of a fully connected network. It holds no weights and no data.

    Weights are one flat vector: layer by layer, unit by unit, each unit's bias and then its
    incoming weights.

    Parameters
    ----------
    n_inputs : int
    hidden : sequence of int
        The width of each hidden layer. ``()`` is linear or logistic regression.
    activation : {"relu", "tanh"}
    likelihood : {"bernoulli", "categorical", "gaussian", "heteroscedastic"}
        The last has a second output, the log of the noise's standard deviation.
    n_classes : int, optional
        Needed for, and only for, ``"categorical"``.

    Examples
    --------
    >>> net = Network(n_inputs=2, hidden=(5,))
    >>> net.n_weights
    21
    >>> net.predict(net.sample_prior(1000, rng=0), [[0.0, 1.0], [2.0, 3.0]]).shape
    (1000, 2)
    """

    _posterior_type = NetworkPosterior

    def __init__(
        self,
        n_inputs: int = 2,
        hidden: Iterable[int] | int = (5,),
        activation: str = "relu",
        likelihood: str = "bernoulli",
        n_classes: int | None = None,
    ) -> None:
        widths = hidden if isinstance(hidden, Iterable) else (hidden,)
        self._activation = as_choice("activation", activation, ("relu", "tanh"))
        self._likelihood = as_choice("likelihood", likelihood, LIKELIHOODS)
        if (likelihood == "categorical") != (n_classes is not None):
            raise ValueError('n_classes is needed for likelihood="categorical", and for no other')
        options = () if n_classes is None else (as_count("n_classes", n_classes, 2),)
        self._family: Likelihood = LIKELIHOODS[likelihood](*options)
        self._sizes = (
            as_count("n_inputs", n_inputs),
            *(as_count(f"hidden[{layer}]", width) for layer, width in enumerate(widths)),
            self._family.n_outputs,
        )
        self._layout = Layout(
            {
                f"layer{layer}": (n_units, 1 + fan_in)
                for layer, (fan_in, n_units) in enumerate(itertools.pairwise(self._sizes), 1)
            }
        )
        if self.n_weights > MAX_WEIGHTS:
            raise ValueError(
                f"the network has {self.n_weights:,} weights, and the limit is {MAX_WEIGHTS:,}"
            )

    @property
    def n_inputs(self) -> int:
        return self._sizes[0]

    @property
    def hidden(self) -> tuple[int, ...]:
        return self._sizes[1:-1]

    @property
    def n_outputs(self) -> int:
        return self._sizes[-1]

    @property
    def activation(self) -> str:
        return self._activation

    @property
    def likelihood(self) -> str:
        return self._likelihood

    @property
    def n_classes(self) -> int | None:
        return self.n_outputs if self.likelihood == "categorical" else None

    @property
    def n_weights(self) -> int:
        return self._layout.ndim

    def __repr__(self) -> str:
        classes = f", n_classes={self.n_classes}" if self.n_classes else ""
        return (
            f"Network(n_inputs={self.n_inputs}, hidden={self.hidden}, "
            f"activation={self.activation!r}, likelihood={self.likelihood!r}{classes})"
        )

    def sample_prior(
        self, draws: int, prior_precision: ArrayLike = 1.0, rng: Seed = None
    ) -> Floats:
        """Return weights of shape (draws, n_weights), each with variance 1 / `prior_precision`."""
        draws = as_count("draws", draws)
        precision = as_positive_vector("prior_precision", prior_precision, self.n_weights, "weight")
        check_memory(8 * draws * self.n_weights, "the prior draws", "ask for fewer")
        return as_generator(rng).standard_normal((draws, self.n_weights)) / np.sqrt(precision)

    def predict(
        self,
        weights: ArrayLike,
        X: ArrayLike,
        linearize_at: ArrayLike | None = None,
        *,
        n_jobs: int | None = None,
    ) -> Floats:
        """Return the mean response: a probability, class probabilities, or the mean of y.

        Parameters
        ----------
        weights : array_like of shape (..., n_weights)
            One set of weights, or a stack of them.
        X : array_like of shape (rows, n_inputs)
        linearize_at : array_like of shape (n_weights,), optional
            Use the network's first-order expansion about these weights. Pass the mode when the
            weights are draws from a Laplace fit.
        n_jobs : int, optional
            Threads for large inputs; by default every core. The result does not depend on it.

        Returns
        -------
        ndarray of shape (..., rows), or (..., rows, n_classes) for ``"categorical"``
        """
        return self._apply(weights, X, linearize_at, True, n_jobs)

    def outputs(
        self,
        weights: ArrayLike,
        X: ArrayLike,
        linearize_at: ArrayLike | None = None,
        *,
        n_jobs: int | None = None,
    ) -> Floats:
        """Return the raw outputs: logits, the mean, or the mean and log std.

        The arguments are those of `predict`. The shape is (..., rows) for a network with one output
        and (..., rows, n_outputs) for the others.
        """
        return self._apply(weights, X, linearize_at, False, n_jobs)

    def posterior(
        self,
        X: ArrayLike,
        y: ArrayLike,
        prior_precision: ArrayLike = 1.0,
        noise_std: float = 1.0,
        sample_weight: ArrayLike | None = None,
        dtype: DTypeLike = "float64",
    ) -> NetworkPosterior:
        """Return the posterior of the weights as a target. It keeps a copy of the data.

        Parameters
        ----------
        X : array_like of shape (rows, n_inputs)
        y : array_like of shape (rows,)
            Real numbers, or class labels counted from 0.
        prior_precision : float or array_like of shape (n_weights,)
            The inverse variance of each weight's zero-mean normal prior.
        noise_std : float
            For the ``"gaussian"`` likelihood only.
        sample_weight : array_like of shape (rows,), optional
            A row of weight 2 counts as two copies of it.
        dtype : {"float64", "float32"}
            float32 is about twice as fast and suits sampling. Modes and curvature always use
            float64.
        """
        X = as_table("X", X, self.n_inputs)
        y = self._family.as_y(y, len(X))
        precision = as_positive_vector("prior_precision", prior_precision, self.n_weights, "weight")
        noise_std = as_positive("noise_std", noise_std)
        if noise_std != 1 and self.likelihood != "gaussian":
            raise ValueError(f'noise_std applies to likelihood="gaussian", not "{self.likelihood}"')
        name = getattr(dtype, "name", getattr(dtype, "__name__", dtype))
        name = as_choice("dtype", "float64" if dtype is float else name, ("float64", "float32"))
        tiles = Tiles(X, y, as_row_weights(sample_weight, len(X)))
        return self._posterior_type(self, tiles, precision, noise_std, name)

    def _predictor(self) -> Any:
        return kernel("network").Predictor(self)

    def _apply(self, weights: Any, X: Any, mode: Any, respond: bool, n_jobs: int | None) -> Floats:
        weights, X = as_finite("weights", weights), as_table("X", X, self.n_inputs)
        if weights.shape[-1:] != (self.n_weights,) or weights.size == 0:
            raise ValueError(
                f"weights must have shape ({self.n_weights},) or (draws, {self.n_weights}), "
                f"but has {weights.shape}"
            )
        stack = aligned_copy(weights.reshape(-1, self.n_weights))
        if mode is not None:
            mode = aligned_copy(as_vector("linearize_at", mode, self.n_weights, "weight"))
            stack -= mode
        width = self._family.n_responses if respond else self.n_outputs
        check_memory(8 * len(stack) * len(X) * width, "the predictions", "predict X in blocks")
        out = np.empty((len(stack), len(X), width))

        def fill(span: tuple[int, int]) -> bool:
            return bool(self._predictor().predict(stack, X, out, *span, respond, mode))

        # A row's cost includes its response and its trip to memory, which small networks feel.
        cost = len(stack) * (self.n_weights + 40) + 20 * self.n_inputs
        pieces = spans(len(X), TILE_ROWS * max(1, _PIECE // (TILE_ROWS * cost)))
        with mapper(min(len(pieces), thread_count(n_jobs))) as run:
            if not all(run(fill, pieces)):
                raise ValueError("the network's outputs overflow; rescale X or the weights")
        return out.reshape(*weights.shape[:-1], len(X), *((width,) if width > 1 else ()))
