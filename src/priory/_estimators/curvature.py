"""The metric of an estimator's chain: a Kronecker-factored sketch of the Fisher information.

A row's gradient for a layer is an outer product, of the derivatives by the layer's sums and its
inputs. So one rotation of the units and one of the inputs nearly diagonalise the layer's curvature.
Both come from a reservoir of such pairs, gathered at many of the chain's past positions.
"""

import math
from typing import Any

import numpy as np

from priory._base.types import Array, Floats, State
from priory._core.dispatch import kernel
from priory._core.memory import aligned_copy
from priory._estimators.problem import WIDEST_BASIS, EstimatorNetwork, Problem

_RESERVOIR = 1200


def _shapes(network: EstimatorNetwork) -> list[tuple[int, int, bool, bool]]:
    """Return each layer's units and inputs, and whether each of the two is rotated."""
    shapes = list(network._layout.shapes.values())
    return [
        # A regression's two outputs have unlike priors, and do not mix.
        (units, inputs, 2 < units <= WIDEST_BASIS, inputs <= WIDEST_BASIS)
        for units, inputs in shapes
    ]


def blank_entries(network: EstimatorNetwork) -> State:
    state: State = {"fisher": np.zeros(network.n_weights)}
    for layer, (units, inputs, by_unit, by_input) in enumerate(_shapes(network)):
        state[f"deltas{layer}"] = np.zeros((units, _RESERVOIR), np.float32)
        state[f"inputs{layer}"] = np.zeros((inputs, _RESERVOIR), np.float32)
        if by_unit:
            state[f"by_unit{layer}"] = np.eye(units)
        if by_input:
            state[f"by_input{layer}"] = np.eye(inputs)
    return state


def signals(network: EstimatorNetwork, x: Floats, X: Floats, by_outputs: Floats) -> list[Any]:
    """Return, for each layer, the derivatives by its sums and its inputs, with rows last."""
    by_outputs = np.ascontiguousarray(by_outputs.T)
    activations, deltas = network._predictor().signals(aligned_copy(x), X, by_outputs)
    inputs, at, pairs = np.vstack([np.ones(len(X)), X.T]), 0, []
    for units, *_ in _shapes(network):
        pairs.append((deltas[at + 1 : at + 1 + units], inputs))
        inputs, at = activations[at : at + 1 + units], at + 1 + units
    return pairs


def _principal_axes(vectors: Array, weights: Array) -> Floats:
    return np.linalg.eigh(((vectors * weights) @ vectors.T).astype(float))[1]


def learn(
    state: State,
    problem: Problem,
    network: EstimatorNetwork,
    precision: Floats,
    share: float,
    rng: np.random.Generator,
) -> None:
    """Replace a share of the reservoir from the chain's position, and find the bases again."""
    x, total = state["position"], problem.weights.sum()
    slots = rng.permutation(_RESERVOIR)[: math.ceil(share * _RESERVOIR)]
    X = problem.X[rng.choice(len(problem.y), len(slots), p=problem.weights / total)]
    outputs = network.outputs(x, X, n_jobs=1).reshape(len(X), -1).T
    probes = network._family.probe(outputs, state["floor"][0], rng)
    fresh = signals(network, x, X, probes)
    for layer, (fisher, prior) in enumerate(
        zip(network.layers(state["fisher"]), network.layers(precision), strict=True)
    ):
        deltas, inputs = state[f"deltas{layer}"], state[f"inputs{layer}"]
        deltas[:, slots], inputs[:, slots] = (values.clip(-1e6, 1e6) for values in fresh[layer])
        # In units of the prior's spread, the same rotation makes the prior diagonal too.
        spread = prior.min(axis=0) ** -0.5
        scaled = inputs * (spread / spread.max()).astype(np.float32)[:, None]
        if (by_input := state.get(f"by_input{layer}")) is not None:
            sizes = np.einsum("ur,ur->r", deltas, deltas)
            by_input[...] = _principal_axes(scaled, sizes).T * (spread / spread.max())
            inputs = by_input.astype(np.float32) @ inputs
        if (by_unit := state.get(f"by_unit{layer}")) is not None:
            by_unit[...] = _principal_axes(deltas, np.einsum("ir,ir->r", scaled, scaled))
            deltas = by_unit.T.astype(np.float32) @ deltas
        fisher[...] = np.square(deltas) @ np.square(inputs).T
    state["fisher"] *= total / _RESERVOIR


def step_scales(state: State, network: EstimatorNetwork, precision: Floats, out: Floats) -> None:
    """Write one over the root of the curvature, the prior's too, along each axis of the bases."""
    for layer, (curvature, prior) in enumerate(
        zip(network.layers(out), network.layers(precision), strict=True)
    ):
        by_input = state.get(f"by_input{layer}")
        curvature[...] = prior if by_input is None else prior @ np.square(by_input).T
    out[:] = (out + state["fisher"]) ** -0.5


def whitened(state: State, network: EstimatorNetwork, evaluator: Any, scales: Floats) -> Any:
    """Return the evaluator in the bases' coordinates, about the state's position."""
    bases = [
        (units, inputs, state.get(f"by_unit{layer}"), state.get(f"by_input{layer}"))
        for layer, (units, inputs, _, _) in enumerate(_shapes(network))
    ]
    return kernel("network", "float32").Whitened(evaluator, state["position"], scales, bases)
