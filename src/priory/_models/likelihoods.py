"""What Python must know of each likelihood. The formulae are in _core/network/likelihoods.pxi."""

import math

import numpy as np
from numpy.typing import ArrayLike

from priory._base.types import Floats
from priory._base.validation import as_vector, first, place

LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)


class Likelihood:
    n_outputs = 1
    n_responses = 1  # how many numbers `predict` gives for a row

    def as_y(self, y: ArrayLike, n_rows: int) -> Floats:
        return as_vector("y", y, n_rows, "row of X")

    def row_constant(self, noise_std: float) -> float:
        """Return the part of a row's log-likelihood that the weights do not change."""
        return 0.0

    def whiten(self, jacobian: Floats, outputs: Floats, noise_std: float) -> None:
        """Multiply the Jacobian, in place, by a root of the Fisher information in the outputs.

        The shapes are (outputs, weights, rows) and (outputs, rows).
        """
        raise NotImplementedError


class Categorical(Likelihood):
    def __init__(self, n_classes: int) -> None:
        self.n_classes = self.n_outputs = self.n_responses = n_classes

    def as_y(self, y: ArrayLike, n_rows: int) -> Floats:
        labels = super().as_y(y, n_rows)
        wrong = (labels < 0) | (labels >= self.n_classes) | (labels != np.round(labels))
        if wrong.any():
            allowed = (
                "0 or 1" if self.n_classes == 2 else f"whole numbers 0 to {self.n_classes - 1}"
            )
            index = first(wrong)
            raise ValueError(f"y has {labels[index]:g}{place(index)}; labels must be {allowed}")
        return labels

    def whiten(self, jacobian: Floats, outputs: Floats, noise_std: float) -> None:
        # diag(p) - pp' is the covariance, over classes, of the class indicator.
        odds = np.exp(outputs - outputs.max(axis=0))
        p = odds / odds.sum(axis=0)
        jacobian -= np.einsum("cr,cwr->wr", p, jacobian)
        jacobian *= np.sqrt(p)[:, None]


class Bernoulli(Categorical):
    def __init__(self) -> None:
        self.n_classes = 2

    def whiten(self, jacobian: Floats, outputs: Floats, noise_std: float) -> None:
        root_odds = np.exp(-0.5 * np.abs(outputs))
        jacobian *= root_odds / (1 + root_odds**2)


class Gaussian(Likelihood):
    def row_constant(self, noise_std: float) -> float:
        return -LOG_ROOT_2PI - math.log(noise_std)

    def whiten(self, jacobian: Floats, outputs: Floats, noise_std: float) -> None:
        jacobian *= 1 / noise_std


class Heteroscedastic(Likelihood):
    n_outputs = 2

    def row_constant(self, noise_std: float) -> float:
        return -LOG_ROOT_2PI

    def whiten(self, jacobian: Floats, outputs: Floats, noise_std: float) -> None:
        jacobian[0] *= np.exp(-outputs[1])
        jacobian[1] *= math.sqrt(2)


LIKELIHOODS: dict[str, type[Likelihood]] = {
    "bernoulli": Bernoulli,
    "categorical": Categorical,
    "gaussian": Gaussian,
    "heteroscedastic": Heteroscedastic,
}
