"""A fully connected network: its prior, its predictions and the way to its posterior."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from priory._base.limits import check_memory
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
from priory._core.arrays import aligned_copy
from priory._models.network_posterior import NetworkPosterior
from priory._models.network_shape import NetworkShape
from priory._models.tiles import TILE_ROWS, Tiles

_PIECE = 2**25  # multiply-adds in a piece of prediction: a few milliseconds
# A row's cost includes its response and its trip to memory, which small networks feel. These are
# the multiply-adds that a response, and an input, count as.
_RESPONSE_COST = 40
_INPUT_COST = 20


class Network(NetworkShape):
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

    def __repr__(self) -> str:
        classes = f", n_classes={self.n_classes}" if self.n_classes else ""
        return (
            f"Network(n_inputs={self.n_inputs}, hidden={self.hidden}, "
            f"activation={self.activation!r}, likelihood={self.likelihood!r}{classes})"
        )

    def sample_prior(
        self, draws: int, prior_precision: ArrayLike = 1.0, rng: Seed = None
    ) -> Floats:
        """Draw weights from their prior: independent normals about zero.

        Parameters
        ----------
        draws : int
            How many sets of weights.
        prior_precision : float or array_like of shape (n_weights,)
            The inverse variance of each weight.
        rng : int or Generator, optional

        Returns
        -------
        ndarray of shape (draws, n_weights)
        """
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
            weights are draws from a Laplace fit (Immer, Korzepa and Bauer, 2021).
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

        Parameters
        ----------
        weights, X, linearize_at, n_jobs
            As for `predict`.

        Returns
        -------
        ndarray of shape (..., rows), or (..., rows, n_outputs) if there are several outputs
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

        Returns
        -------
        Target
            The log of the prior times the likelihood, with every constant, and its gradient.

        Examples
        --------
        >>> Network(n_inputs=1, hidden=()).posterior([[0.5], [-1.0]], [1, 0]).names
        ('layer1[0, 0]', 'layer1[0, 1]')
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

    def _apply(
        self,
        weights: ArrayLike,
        X: ArrayLike,
        linearize_at: ArrayLike | None,
        respond: bool,
        n_jobs: int | None,
    ) -> Floats:
        weights = as_finite("weights", weights)
        X = as_table("X", X, self.n_inputs)
        if weights.shape[-1:] != (self.n_weights,) or weights.size == 0:
            raise ValueError(
                f"weights must have shape ({self.n_weights},) or (draws, {self.n_weights}), "
                f"but has {weights.shape}"
            )
        stack = aligned_copy(weights.reshape(-1, self.n_weights))
        mode = None
        if linearize_at is not None:
            mode = aligned_copy(as_vector("linearize_at", linearize_at, self.n_weights, "weight"))
            stack -= mode
        width = self._family.n_responses if respond else self.n_outputs
        check_memory(8 * len(stack) * len(X) * width, "the predictions", "predict X in blocks")
        out = np.empty((len(stack), len(X), width))

        def fill(span: tuple[int, int]) -> bool:
            return bool(self._predictor().predict(stack, X, out, *span, respond, mode))

        cost = len(stack) * (self.n_weights + _RESPONSE_COST) + _INPUT_COST * self.n_inputs
        pieces = spans(len(X), TILE_ROWS * max(1, _PIECE // (TILE_ROWS * cost)))
        with mapper(min(len(pieces), thread_count(n_jobs))) as run:
            if not all(run(fill, pieces)):
                raise ValueError("the network's outputs overflow; rescale X or the weights")
        shape = (*weights.shape[:-1], len(X))
        return out.reshape(*shape, width) if width > 1 else out.reshape(shape)
