"""What stands in for a cell that a fit knows nothing of: another value in each posterior draw.

- An unseen level is a new draw from the spread of the known levels' weights.
- A gap in a category that had none is a known level, drawn by its frequency.
- A gap in a number that had few is drawn given the row's other inputs, by a Gaussian copula.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from priory._base import storage
from priory._base.types import Array, Floats
from priory._estimators.encoding import UNUSED, Encoding, Entries, joined
from priory._estimators.tables import GAP, Table
from priory._models.table_network import Query

MOST_LEVELS = 64  # of a category, the commonest, that stand for all
_FEW_GAPS = 10  # training rows; fewer cannot show how wide y is where the number is missing
_FEWEST_DEGREES = 4  # of the t that allows for a spread learnt from few levels
_SCORES = np.linspace(-2.7, 2.7, 55)  # normal scores at which each input's quantiles are kept
_COPULA_ROWS, _COPULA_INPUTS = 2000, 400  # with more inputs, each is drawn on its own


class Copula(NamedTuple):
    """The joint distribution of the dense inputs."""

    quantiles: Floats  # (scores, inputs)
    scores: Floats  # the standardised normal score of each quantile; ties share one
    precision: Floats  # of those scores; empty for independence

    @classmethod
    def learn(cls, dense: Floats) -> "Copula":
        dense = dense[:_COPULA_ROWS]
        n_rows, n_inputs = dense.shape
        quantiles = np.sort(dense, axis=0)[(special.ndtr(_SCORES) * n_rows).astype(np.intp)]
        if not 1 < n_inputs <= _COPULA_INPUTS:
            return cls(quantiles, np.zeros_like(quantiles), np.zeros((0, 0)))
        ties = quantiles[:, None] == quantiles
        density = np.exp(-0.5 * _SCORES**2)
        scores = np.einsum("abi,b->ai", ties, density * _SCORES) / np.einsum(
            "abi,b->ai", ties, density
        )
        normal = cls(quantiles, scores, np.zeros((0, 0)))._normal_scores(dense)
        centre, spread = normal.mean(axis=0), normal.std(axis=0).clip(1e-6)
        normal = (normal - centre) / spread
        # Shrunk as if by a row of independent noise for each input, so that with few rows the
        # other inputs do not seem to give a gap away.
        correlation = normal.T @ normal / (n_rows + n_inputs)
        np.fill_diagonal(correlation, 1)
        return cls(quantiles, (scores - centre) / spread, np.linalg.inv(correlation))

    def _normal_scores(self, dense: Floats) -> Floats:
        columns = zip(dense.T, self.quantiles.T, self.scores.T, strict=True)
        return np.column_stack([np.interp(*column) for column in columns])

    def draw(self, dense: Floats, rows: Array, inputs: Array, noise: Floats) -> Floats:
        """Turn standard normal noise, (gaps, draws), into values for these rows and inputs."""
        if len(self.precision):
            order = np.lexsort((inputs, rows))
            gappy, starts = np.unique(rows[order], return_index=True)
            known = self._normal_scores(dense[gappy])
            known[np.searchsorted(gappy, rows), inputs] = 0
            for scores, gaps in zip(known, np.split(order, starts[1:]), strict=True):
                precision = self.precision[inputs[gaps]]
                covariance = np.linalg.inv(precision[:, inputs[gaps]])
                mean = -covariance @ (precision @ scores)
                noise[gaps] = mean[:, None] + np.linalg.cholesky(covariance) @ noise[gaps]
        places = np.searchsorted((_SCORES[1:] + _SCORES[:-1]) / 2, noise)
        return self.quantiles[places, inputs[:, None]]


class _Patterns:
    """Gathers entries that vary from draw to draw."""

    def __init__(self, n_draws: int, rng: np.random.Generator | None) -> None:
        self.n_draws, self.rng = n_draws, rng
        self.entries: list[Entries] = []
        self.patterns: list[Array] = []
        self.table = [np.zeros((0, n_draws))]

    def uniform(self, features: Array) -> Floats:
        """Return evenly spread numbers in a random order, for each of these features' gaps."""
        even = np.arange(0.5, self.n_draws) / self.n_draws
        if self.rng is not None:
            return self.rng.permuted(np.tile(even, (len(features), 1)), axis=1)
        distinct, which = np.unique(features, return_inverse=True)
        return np.array([np.random.default_rng(j).permutation(even) for j in distinct])[which]

    def add(self, rows: Array, inputs: Array, lines: Array, table: Floats) -> None:
        """Give each entry a line of the table. The three arrays are broadcast together."""
        rows, inputs, lines = map(np.ravel, np.broadcast_arrays(rows, inputs, lines))
        used = inputs != UNUSED
        self.entries.append(Entries(rows[used], inputs[used], np.ones(used.sum())))
        self.patterns.append(lines[used] + sum(map(len, self.table)))
        self.table.append(table)


@dataclass(frozen=True, eq=False)
class Unknowns:
    encoding: Encoding
    copula: Copula
    n_rows: float  # in training, by weight

    def query(
        self, table: Table, n_draws: int, repeats: int, rng: np.random.Generator | None
    ) -> Query:
        """Return the rows as the kernel takes them. Each stand-in serves `repeats` draws in turn.

        Without an `rng`, all rows share their stand-ins, so a row's result depends on it alone.
        With one, the draws are joint: gaps are independent, and so are unseen levels that differ.
        """
        dense, known, gaps = self.encoding.apply(table)
        if known is None:
            nothing = np.zeros(0, np.int64)
            starts, no_table = np.zeros(len(dense) + 1, np.int64), np.zeros((0, n_draws))
            return Query(dense, starts, nothing, np.zeros(0), nothing, no_table)
        found = _Patterns(n_draws // repeats, rng)
        if len(gaps[0]):
            self._fill_numbers(found, dense, known, *gaps)
        for category in np.flatnonzero((table.codes < 0).any(axis=0)).tolist():
            self._fill_category(found, category, table.codes[:, category])
        rows, inputs, values = joined([known, *found.entries])
        patterns = np.concatenate([np.full(len(known.rows), -1), *found.patterns])
        order = rows.argsort(kind="stable")
        starts = rows[order].searchsorted(np.arange(len(dense) + 1))
        table_of_all = np.concatenate(found.table).repeat(repeats, axis=1)
        return Query(dense, starts, inputs[order], values[order], patterns[order], table_of_all)

    def _fill_numbers(
        self, found: _Patterns, dense: Floats, known: Entries, rows: Array, numbers: Array
    ) -> None:
        encoding = self.encoding
        n_gaps = encoding.share[encoding.n_numbers + numbers] * self.n_rows
        is_new = (n_gaps < _FEW_GAPS) & (encoding.position[numbers] != UNUSED)
        if not is_new.any():
            return
        rows, numbers = rows[is_new], numbers[is_new]
        inputs, uniform = encoding.position[numbers], found.uniform(numbers)
        # A sparse input is 0, or its mean where it is not.
        share = encoding.share[numbers, None]
        values = (uniform < share) * (encoding.mean[numbers] / encoding.scale[numbers])[:, None]
        values /= share
        if (is_dense := inputs < encoding.n_dense).any():
            whole, here = dense.copy(), known.columns < encoding.n_dense
            whole[known.rows[here], known.columns[here]] += known.values[here]
            noise = special.ndtri(uniform[is_dense])
            values[is_dense] = self.copula.draw(whole, rows[is_dense], inputs[is_dense], noise)
        found.add(rows, inputs, np.arange(len(rows)), values)
        # What a few gaps taught their flag is mostly chance, so it is on in only some draws.
        flags = encoding.n_numbers + numbers
        if (used := encoding.position[flags] != UNUSED).any():
            flags, trust = flags[used], n_gaps[is_new][used, None] / _FEW_GAPS
            off = (found.uniform(flags) > trust) / -encoding.scale[flags, None]
            found.add(rows[used], encoding.position[flags], np.arange(len(flags)), off)

    def _fill_category(self, found: _Patterns, category: int, codes: Array) -> None:
        encoding = self.encoding
        own = encoding.level_slices[category]
        shares = encoding.share[own]
        commonest = np.argsort(-shares, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(shares))]
        if len(commonest) < 2:
            return
        levels = own.start + commonest
        inputs, lines = encoding.position[levels], np.arange(len(levels))
        scale = encoding.scale[levels].max()
        gaps = np.flatnonzero(codes == GAP)
        if len(gaps) and shares[0] == 0:
            bounds = shares[commonest].cumsum()[:-1] / shares[commonest].sum()
            for rows in [gaps] if found.rng is None else gaps[:, None]:
                chosen = np.searchsorted(bounds, found.uniform(np.array([own.start]))[0])
                found.add(rows[:, None], inputs, lines, (lines[:, None] == chosen) / scale)
        unseen = codes if found.rng is not None else codes.clip(GAP - 1)
        for code in np.unique(unseen[codes < GAP]):
            mix = _new_level(len(levels), found.n_draws, np.random.default_rng([category, -code]))
            found.add(np.flatnonzero(unseen == code)[:, None], inputs, lines, mix / scale)

    def arrays(self) -> dict[str, Array]:
        return {f"copula/{name}": array for name, array in self.copula._asdict().items()}

    @classmethod
    def restore(cls, archive: storage.Archive, encoding: Encoding, n_rows: float) -> "Unknowns":
        n_inputs = encoding.n_dense
        n_joint = n_inputs if 1 < n_inputs <= _COPULA_INPUTS else 0
        copula = Copula(
            archive.array("copula/quantiles", (len(_SCORES), n_inputs)),
            archive.array("copula/scores", (len(_SCORES), n_inputs)),
            archive.array("copula/precision", (n_joint, n_joint)),
        )
        return cls(encoding, copula, n_rows)


def _new_level(n_levels: int, n_draws: int, rng: np.random.Generator) -> Floats:
    """Return random mixes of the known levels, (levels, draws), that make a new one.

    Whatever the levels' weights are, such a mix of them has their mean and their covariance,
    widened as a t interval for a new observation is. Draws come in mirrored pairs.
    """
    n_pairs, df = math.ceil(n_draws / 2), max(_FEWEST_DEGREES, n_levels - 1)
    noise = rng.standard_normal((n_levels, n_pairs)) / np.sqrt(rng.chisquare(df, n_pairs) / df)
    # The nearest noise with exactly the t's covariance. Left to chance, a hundred pairs would miss
    # the levels' spread by a tenth.
    left, _, right = np.linalg.svd(noise, full_matrices=False)
    noise = left @ right * math.sqrt(max(noise.shape) * df / (df - 2))
    noise = (noise - noise.mean(axis=0)) * math.sqrt((1 + 1 / n_levels) / (n_levels - 1))
    return 1 / n_levels + np.stack([noise, -noise], axis=2).reshape(n_levels, -1)[:, :n_draws]
