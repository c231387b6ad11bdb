"""The forward and backward passes and the likelihoods, on whole arrays and always in float64."""

import math

import numpy as np

from priory._base.target import Evaluator
from priory._base.types import Array, Floats
from priory._models import network, network_posterior
from priory._models.network_shape import NetworkShape
from priory.reference._targets import PythonEvaluator


def layers_of(net: NetworkShape, weights: Floats) -> list[Floats]:
    """Return a matrix for each layer, with a row for each unit: its bias, then its weights."""
    return [net._layout.select(weights, name) for name in net._layout.shapes]


def forward(
    net: NetworkShape, weights: Floats, X: Floats, frozen: list[Floats] | None = None
) -> tuple[Floats, list[Floats], list[Floats]]:
    """Return the outputs, each layer's inputs, and the slopes of each hidden layer's activation.

    With `frozen` slopes, each ReLU unit is on or off as they say.
    """
    *hidden, last = layers_of(net, weights)
    inputs = [X]
    slopes: list[Array] = []
    for depth, layer in enumerate(hidden):
        total = layer[:, 0] + inputs[-1] @ layer[:, 1:].T
        if net.activation == "tanh":
            inputs.append(np.tanh(total))
            slopes.append(1 - inputs[-1] ** 2)
        else:
            slopes.append(total > 0 if frozen is None else frozen[depth])
            inputs.append(np.maximum(total, 0) if frozen is None else total * slopes[-1])
    return last[:, 0] + inputs[-1] @ last[:, 1:].T, inputs, slopes


def backward(
    net: NetworkShape, weights: Floats, slopes: list[Floats], by_outputs: Floats
) -> list[Floats]:
    """From derivatives by the outputs, return those by each layer's sums, as (rows, units).

    This is backpropagation (Rumelhart, Hinton and Williams, 1986).
    """
    deltas = [by_outputs]
    for layer, slope in zip(layers_of(net, weights)[:0:-1], slopes[::-1], strict=True):
        deltas.insert(0, (deltas[0] @ layer[:, 1:]) * slope)
    return deltas


def log_softmax(logits: Floats) -> Floats:
    centred = logits - logits.max(axis=-1, keepdims=True)
    return centred - np.log(np.exp(centred).sum(axis=-1, keepdims=True))


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def log_likelihood(
    name: str, outputs: Floats, y: Floats, noise_std: float
) -> tuple[Floats, Floats]:
    """Return each row's log-likelihood, and its derivatives by the outputs."""
    if name == "bernoulli":
        sign = 2 * y[:, None] - 1
        return -np.logaddexp(0, -sign * outputs)[:, 0], sign * sigmoid(-sign * outputs)
    if name == "categorical":
        log_p = log_softmax(outputs)
        chosen = y[:, None] == np.arange(outputs.shape[1])
        return log_p[chosen], chosen - np.exp(log_p)
    log_std = math.log(noise_std) if name == "gaussian" else outputs[:, 1]
    z = (y - outputs[:, 0]) * np.exp(-log_std)
    by_outputs = np.column_stack([z * np.exp(-log_std), z**2 - 1])[:, : outputs.shape[1]]
    return -0.5 * (z**2 + math.log(2 * math.pi)) - log_std, by_outputs


class NetworkEvaluator(PythonEvaluator):
    def __init__(self, target: "NetworkPosterior", start: int, stop: int) -> None:
        self.target = target
        self.ndim = target.ndim
        self.n_rows = stop - start
        self.X, self.y, self.row_weights = target._tiles.rows(start, stop)

    def value_and_gradient(self, x: Floats, rows: Array | None = None) -> tuple[float, Floats]:
        target = self.target
        net = self.target._network
        chosen = slice(None) if rows is None else rows
        X, y, row_weights = self.X[chosen], self.y[chosen], self.row_weights[chosen]
        with np.errstate(all="ignore"):
            frozen = None if target._frozen_at is None else forward(net, target._frozen_at, X)[2]
            outputs, inputs, slopes = forward(net, x, X, frozen)
            terms, by_outputs = log_likelihood(net.likelihood, outputs, y, target._noise_std)
            deltas = backward(net, x, slopes, row_weights[:, None] * by_outputs)
            by_layer = [
                np.column_stack([delta.sum(axis=0), delta.T @ layer_inputs]).ravel()
                for delta, layer_inputs in zip(deltas, inputs, strict=True)
            ]
            # Some of the rows carry only their share of the prior.
            share = len(y) / target._n_rows
            precision = target._precision
            log_prior = 0.5 * np.sum(np.log(precision / (2 * math.pi)) - precision * x * x)
            value = float(row_weights @ terms + share * log_prior)
            gradient = np.concatenate(by_layer) - share * precision * x
        return value if math.isfinite(value) else -math.inf, gradient


class Predictor:
    def __init__(self, net: NetworkShape) -> None:
        self.net = net

    def jacobian(self, weights: Floats, X: Floats, out: Floats) -> None:
        """Fill `out`, (outputs, weights, rows), with the outputs' derivatives by the weights."""
        outputs, inputs, slopes = forward(self.net, weights, X)
        inputs = [np.column_stack([np.ones(len(X)), layer_inputs]) for layer_inputs in inputs]
        for chosen, result in zip(np.eye(self.net.n_outputs), out, strict=True):
            deltas = backward(self.net, weights, slopes, np.broadcast_to(chosen, outputs.shape))
            blocks = [np.einsum("ru,ri->uir", d, a) for d, a in zip(deltas, inputs, strict=True)]
            result[:] = np.concatenate([block.reshape(-1, len(X)) for block in blocks])

    def predict(
        self,
        weights: Floats,
        X: Floats,
        out: Floats,
        first: int,
        last: int,
        respond: bool,
        mode: Floats | None = None,
    ) -> bool:
        """Fill out[:, first:last]. With a `mode`, `weights` holds shifts from it."""
        X = X[first:last]
        with np.errstate(all="ignore"):
            if mode is None:
                outputs = np.array([forward(self.net, draw, X)[0] for draw in weights])
            else:
                jacobian = np.empty((self.net.n_outputs, len(mode), len(X)))
                self.jacobian(mode, X, jacobian)
                changes = np.moveaxis(weights @ jacobian, 0, -1)
                outputs = forward(self.net, mode, X)[0] + changes
            finite = bool(np.isfinite(outputs).all())
            if respond and self.net.likelihood == "bernoulli":
                outputs = sigmoid(outputs)
            elif respond and self.net.likelihood == "categorical":
                outputs = np.exp(log_softmax(outputs))
        out[:, first:last] = outputs[..., : out.shape[2]]
        return finite


class NetworkPosterior(network_posterior.NetworkPosterior):
    _is_native = False

    def _evaluator_for(self, start: int, stop: int) -> Evaluator:
        return NetworkEvaluator(self, start, stop)

    def _parts(self, jacobian: bool) -> list[Evaluator]:
        return [self._evaluator()]


class Network(network.Network):
    """`priory.Network`, evaluated in NumPy.

    Parameters
    ----------
    n_inputs, hidden, activation, likelihood, n_classes
        As for `priory.Network`.
    """

    _posterior_type = NetworkPosterior

    def _predictor(self) -> Predictor:
        return Predictor(self)
