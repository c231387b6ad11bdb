"""Estimators from files of format 1, which predict as they did when they were saved.

Their networks have no linear path. An unseen level and a gap are the training mean, and a
regression's noise is Student t, or normal under Laplace's method.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special, stats

from priory._base import storage
from priory._base.types import Array, Floats
from priory._base.validation import as_count, as_number, as_positive
from priory._estimators.families import Classes, Family, Observations
from priory._estimators.families.base import Predictive
from priory._estimators.families.mixture import Mixture, Warp
from priory._estimators.protocols import Header
from priory._estimators.tables import Table, TableReader
from priory._models.network import Network

_FARTHEST = 1e6  # standard deviations of an input
_WIDEST_NOISE = 7.0  # in logs of y's standard deviation
_FARTHEST_RESIDUAL = 1e150  # in scales of the noise, so that its square does not overflow
_DFS = range(4, 101, 2)  # that a Student's noise could have


@dataclass(frozen=True)
class _Noise(Family):
    """The outputs are each draw's mean, scale and degrees of freedom, which are 0 for a normal."""

    warp: Warp
    width: float  # by which the pooled mixture is narrowed
    n_linearised: int  # networks, each of which predicts one normal

    @property
    def name(self) -> str:
        return "normal" if self.n_linearised else "student"

    def predictive(self, outputs: Floats) -> Predictive:
        draws = self._mixture(outputs)
        return _Linearised(draws, self._collapsed(outputs)) if self.n_linearised else draws

    def _mixture(self, outputs: Floats) -> Mixture:
        means = outputs[:1]
        scales = self.width * outputs[1:2]
        dfs = outputs[2, :, 0]
        centre = means.mean(axis=1, keepdims=True)
        means = centre + self.width * (means - centre)
        return Mixture(self.warp, np.ones_like(means), means, scales, dfs.astype(np.int64))

    def _collapsed(self, outputs: Floats) -> Mixture:
        means, scales = outputs[:2].reshape(2, 1, self.n_linearised, -1, outputs.shape[2])
        scales = np.sqrt((scales**2).mean(axis=2) + means.var(axis=2))
        dfs = np.zeros(self.n_linearised, np.int64)
        return Mixture(self.warp, np.ones_like(scales), means.mean(axis=2), scales, dfs)

    def log_density(self, outputs: Floats, observed: Observations) -> Floats:
        mixture = self._collapsed(outputs) if self.n_linearised else self._mixture(outputs)
        with np.errstate(over="ignore"):
            z = (self.warp.forward(observed.y) - mixture.locations[0]) / mixture.scales[0]
        standard = stats.norm() if self.n_linearised else stats.t(mixture.dfs[:, None])
        terms = standard.logpdf(z.clip(-_FARTHEST_RESIDUAL, _FARTHEST_RESIDUAL)) - np.log(
            mixture.scales[0]
        )
        return np.asarray(special.logsumexp(terms, axis=0) - np.log(len(z) * self.warp.scale))


class _Linearised:
    def __init__(self, draws: Mixture, normals: Mixture) -> None:
        self.moments = draws.moments
        self.sample = draws.sample
        self.cdf = normals.cdf
        self.quantile = normals.quantile


@dataclass(frozen=True, eq=False)
class _Member:
    network: Network
    draws: Floats
    dfs: Array
    noise: float  # the standard deviation of normal noise, or the floor of a Student's scale
    mode: Floats | None

    @classmethod
    def restore(
        cls, archive: storage.Archive, index: int, n_inputs: int, n_classes: int | None
    ) -> Self:
        name = f"member{index}"
        header = archive.header["members"][index]
        is_linearised = f"{name}/mode" in archive.arrays
        likelihood = header["likelihood"]
        if n_classes is None:
            expected = "gaussian" if is_linearised else "student"
        else:
            expected = "bernoulli" if n_classes == 2 else "categorical"
        if likelihood != expected:
            raise ValueError(f"its likelihood, {likelihood!r}, does not suit its target")
        network = Network(
            n_inputs,
            header["hidden"],
            header["activation"],
            "heteroscedastic" if likelihood == "student" else likelihood,  # the same two outputs
            n_classes if likelihood == "categorical" else None,
        )
        draws = archive.array(f"{name}/draws", (None, network.n_weights))
        dfs = archive.array(f"{name}/dfs", (as_count("draws", len(draws)),), np.int64)
        if not np.isin(dfs, 0 if is_linearised else _DFS).all():
            raise ValueError("its degrees of freedom are out of range")
        mode = archive.array(f"{name}/mode", (network.n_weights,)) if is_linearised else None
        return cls(network, draws, dfs, as_positive("noise", header["noise"]), mode)

    def outputs(self, inputs: Floats) -> Floats:
        outputs = self.network.outputs(self.draws, inputs, self.mode, n_jobs=1)
        outputs = np.moveaxis(outputs.reshape(len(self.draws), len(inputs), -1), -1, 0)
        if self.network.likelihood in ("bernoulli", "categorical"):
            return outputs
        scales = np.full(outputs.shape[1:], self.noise)
        if self.mode is None:
            scales += np.exp(outputs[1].clip(max=_WIDEST_NOISE))
        return np.array([outputs[0], scales, np.broadcast_to(self.dfs[:, None], scales.shape)])


def _n_inputs(levels: list[str] | None, has_gap_flag: bool) -> int:
    """Return how many inputs a column gives. A number has no `levels`."""
    if levels is not None:
        return len(levels)
    return 2 if has_gap_flag else 1


class Version1Fit:
    """It follows `Predictor`, and is saved again in its own format."""

    def __init__(self, archive: storage.Archive, n_classes: int | None) -> None:
        self.archive = archive
        header = archive.header
        self.reader = TableReader.of_version1(header["levels"])
        self.widths = [
            _n_inputs(names, flag)
            for names, flag in zip(header["levels"], header["flagged"], strict=True)
        ]
        self.centre = archive.array("input_centre", (sum(self.widths),))
        self.scale = archive.array("input_scale", (sum(self.widths),))
        self.members = [
            _Member.restore(archive, index, len(self.centre), n_classes)
            for index in range(as_count("members", len(header["members"])))
        ]
        self.family: Family
        if n_classes is not None:
            self.family = Classes(n_classes)
        else:
            warp = Warp(
                as_number("centre", header["centre"]), as_positive("scale", header["scale"])
            )
            n_linearised = sum(member.mode is not None for member in self.members)
            self.family = _Noise(warp, as_positive("width", header["width"]), n_linearised)

    def _inputs(self, table: Table) -> Floats:
        numbers = (
            table.numbers if isinstance(table.numbers, np.ndarray) else table.numbers.toarray()
        )
        blocks = {}
        for column, values in zip(self.reader.number_source, numbers.T, strict=True):
            blocks[column] = np.column_stack([values, np.isnan(values)])[:, : self.widths[column]]
        for column, codes in zip(
            self.reader.category_source, table.codes.T[..., None], strict=True
        ):
            blocks[column] = np.where(codes < 0, np.nan, codes == np.arange(self.widths[column]))
        raw = np.hstack([blocks[column] for column in sorted(blocks)])
        with np.errstate(all="ignore"):
            inputs = (raw - self.centre) / np.where(self.scale > 0, self.scale, np.nan)
        return np.where(np.isnan(inputs), 0, inputs).clip(-_FARTHEST, _FARTHEST)

    def outputs(self, table: Table, rng: np.random.Generator | None = None) -> Floats:
        inputs = self._inputs(table)
        return np.concatenate([member.outputs(inputs) for member in self.members], axis=1)

    def row_size(self, table: Table) -> int:
        return len(self.centre) + sum(
            len(member.draws) * max(3, member.network.n_outputs) for member in self.members
        )

    def contents(self) -> tuple[Header, dict[str, Array]]:
        return self.archive.header, self.archive.arrays
