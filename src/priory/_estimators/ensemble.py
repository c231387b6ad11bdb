"""What a fit leaves: networks with their draws, and the predictive mixture that they make."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from priory._base import storage
from priory._base.types import Array, Floats
from priory._base.validation import as_count, as_positive
from priory._core.dispatch import kernel
from priory._estimators.problem import EstimatorNetwork, likelihood_for
from priory._models.likelihoods import LOG_ROOT_2PI, Student

_WIDEST_NOISE = 7.0  # in logs of y's standard deviation


class Mixture(NamedTuple):
    """For each row, an equal mixture of Student t distributions, or of normal ones."""

    means: Floats  # (components, rows)
    scales: Floats
    dfs: Array  # (components,), even; all 0 for normal ones

    def mean(self) -> Floats:
        return self.means.mean(axis=0)

    def noise_variance(self) -> Floats:
        widening = np.where(self.dfs > 0, self.dfs / (self.dfs - 2), 1)
        return (widening[:, None] * self.scales**2).mean(axis=0)

    def narrowed(self, factor: float) -> "Mixture":
        mean = self.mean()
        return Mixture(mean + factor * (self.means - mean), factor * self.scales, self.dfs)

    def collapsed(self) -> "Mixture":
        """Return the normal of equal mean and variance, which a linearised network predicts."""
        scale = np.sqrt(self.noise_variance() + self.means.var(axis=0))
        return Mixture(self.mean()[None], scale[None], np.zeros(1, np.int64))

    def log_density(self, y: Floats) -> Floats:
        z, dfs = ((y - self.means) / self.scales).clip(-1e150, 1e150), self.dfs[:, None]
        if self.dfs.any():
            constants = np.array([[Student.log_constant(df)] for df in self.dfs])
            terms = constants - (dfs + 1) / 2 * np.log1p(z * z / dfs)
        else:
            terms = -LOG_ROOT_2PI - z * z / 2
        return np.asarray(special.logsumexp(terms - np.log(self.scales), axis=0) - math.log(len(z)))

    def distribution(self, y: Floats) -> Floats:
        """Return the probability below y, and the density there."""
        arrays = map(np.ascontiguousarray, (*self, y))
        return np.asarray(kernel("mixture").distribution(*arrays))

    def quantile(self, probability: float) -> Floats:
        """Solve by Newton's method, within the bracket of the components' own quantiles."""
        standard = special.stdtrit(np.where(self.dfs > 0, self.dfs, np.inf), probability)
        own = self.means + standard[:, None] * self.scales
        low, high, y = own.min(axis=0), own.max(axis=0), own.mean(axis=0)
        tolerance = 1e-9 * min(probability, 1 - probability) + 1e-15
        open_rows, part = np.arange(len(y)), self
        for _ in range(200):
            at = y[open_rows]
            below, density = part.distribution(at)
            error = below - probability
            low[open_rows[error < 0]], high[open_rows[error > 0]] = at[error < 0], at[error > 0]
            with np.errstate(all="ignore"):
                guess = at - error / density
            floor, ceiling = low[open_rows], high[open_rows]
            guess = np.where((floor < guess) & (guess < ceiling), guess, (floor + ceiling) / 2)
            going = (np.abs(error) > tolerance) & (guess != at)
            if not going.any():
                break
            y[open_rows[going]] = guess[going]
            if going.mean() < 0.5:
                open_rows = open_rows[going]
                part = Mixture(part.means[:, going], part.scales[:, going], part.dfs)
        return y

    def sample(self, rng: np.random.Generator) -> Floats:
        """Return a value from each component. A row's does not depend on how rows are batched."""
        shape = self.means.shape[::-1]
        noise = rng.standard_t(self.dfs, shape) if self.dfs.any() else rng.standard_normal(shape)
        return self.means + self.scales * noise.T


@dataclass(frozen=True, eq=False)
class Member:
    """One network and its draws, on the standardised scale."""

    network: EstimatorNetwork
    draws: Floats
    dfs: Array
    noise: float  # the standard deviation of normal noise, or the floor of a Student's scale
    mode: Floats | None = None  # where the network is linearised, if it is

    def outputs(self, X: Floats) -> Floats:
        outputs = self.network.outputs(self.draws, X, self.mode, n_jobs=1)
        return outputs.reshape(len(self.draws), len(X), -1)

    def mixture(self, X: Floats) -> Mixture:
        outputs = self.outputs(X)
        scales = np.full(outputs.shape[:2], self.noise)
        if self.network.likelihood == "student":
            scales += np.exp(outputs[..., 1].clip(max=_WIDEST_NOISE))
        return Mixture(outputs[..., 0], scales, self.dfs)

    def probabilities(self, X: Floats) -> Floats:
        """Return (draws, rows, classes)."""
        if self.network.likelihood == "categorical":
            return self.network.predict(self.draws, X, self.mode, n_jobs=1)
        return np.asarray(special.expit(self.outputs(X) * [-1, 1]))

    def contents(self, name: str) -> tuple[dict[str, Any], dict[str, Array]]:
        net = self.network
        header = {
            "hidden": net.hidden,
            "activation": net.activation,
            "likelihood": net.likelihood,
            "noise": self.noise,
        }
        arrays = {"draws": self.draws, "dfs": self.dfs, "mode": self.mode}
        return header, {f"{name}/{key}": a for key, a in arrays.items() if a is not None}

    @classmethod
    def restore(
        cls, archive: storage.Archive, name: str, header: Any, n_inputs: int, n_classes: int
    ) -> "Member":
        is_linearised, likelihood = f"{name}/mode" in archive.arrays, header["likelihood"]
        if likelihood != likelihood_for(n_classes, "gaussian" if is_linearised else "student"):
            raise ValueError(f"its likelihood, {likelihood!r}, does not suit its target")
        net = EstimatorNetwork(
            n_inputs, header["hidden"], header["activation"], likelihood,
            n_classes if n_classes > 2 else None,
        )  # fmt: skip
        draws = archive.array(f"{name}/draws", (None, net.n_weights))
        dfs = archive.array(f"{name}/dfs", (as_count("draws", len(draws)),), np.int64)
        if not np.isin(dfs, 0 if is_linearised else range(4, 101, 2)).all():
            raise ValueError("its degrees of freedom are out of range")
        mode = archive.array(f"{name}/mode", (net.n_weights,)) if is_linearised else None
        return cls(net, draws, dfs, as_positive("noise", header["noise"]), mode)


def pooled(mixtures: list[Mixture]) -> Mixture:
    return Mixture(*map(np.concatenate, zip(*mixtures, strict=True)))
