"""Mini-batch gradient ascent, and the Hessian by differences of the gradient."""

import math

import numpy as np

from priory._base.target import Evaluator
from priory._base.types import Floats


def shuffle(order: list[int], rng: np.random.Generator) -> None:
    """Fisher-Yates (Durstenfeld, 1964). Each 64 random bits serve two swaps, the low half first."""
    words = rng.bit_generator.random_raw((len(order) + 1) // 2)
    halves = np.column_stack([words & 0xFFFFFFFF, words >> 32]).ravel()[: len(order)]
    others = halves * np.arange(1, len(order) + 1, dtype=np.uint64) >> 32
    for row, other in enumerate(others.tolist()):
        order[row], order[other] = order[other], order[row]


def ascend(
    evaluator: Evaluator,
    x: Floats,
    rate: float,
    epochs: int,
    batch_size: int,
    n_rows: int,
    rng: np.random.Generator,
) -> Floats:
    """Move `x` in place, and return the log density after each epoch, up to the first bad one."""
    order = list(range(n_rows))
    history = []
    for _ in range(epochs):
        if 0 < batch_size < n_rows:
            shuffle(order, rng)
            for rows in np.split(np.array(order), range(batch_size, n_rows, batch_size)):
                x += rate * evaluator.value_and_gradient(x, rows)[1]
        else:
            x += rate * evaluator.value_and_gradient(x)[1]
        history.append(evaluator.log_density(x))
        if not math.isfinite(history[-1]):
            break
    return np.array(history)


def gradient_differences(evaluator: Evaluator, x: Floats, steps: Floats) -> Floats:
    """Return the matrix whose row i is the change in gradient per unit of x[i]."""
    matrix = np.full((len(x), len(x)), np.nan)
    for i, step in enumerate(np.diag(steps)):
        high, ahead = evaluator.value_and_gradient(x + step)
        low, behind = evaluator.value_and_gradient(x - step)
        if math.isfinite(high) and math.isfinite(low):
            matrix[i] = (ahead - behind) / ((x + step)[i] - (x - step)[i])
    return matrix
