"""Multiple imputation (Rubin, 1987) of what a fit has not seen: a value for each posterior draw.

- An unseen level is a new draw from the spread of the known levels' weights.
- A gap in a category that had none is a known level, drawn by its frequency.
- A gap in a number that had few is drawn given the row's other inputs, by a Gaussian copula
  (Hoff, 2007).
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
_NORMAL_SCORES = np.linspace(-2.7, 2.7, 55)  # at which each input's quantiles are kept
_COPULA_ROWS = 2000  # from which it is learnt
_COPULA_INPUTS = 400  # with more inputs, each is drawn on its own
_LEAST_SPREAD = 1e-6  # of an input's normal scores, so that a constant one can be divided by it


class Copula(NamedTuple):
    """The joint distribution of the dense inputs."""

    quantiles: Floats  # (scores, inputs)
    scores: Floats  # the standardised normal score of each quantile; ties share one
    precision: Floats  # of those scores; empty for independence

    @classmethod
    def learn(cls, dense: Floats) -> "Copula":
        dense = dense[:_COPULA_ROWS]
        n_rows, n_inputs = dense.shape
        ranks = (special.ndtr(_NORMAL_SCORES) * n_rows).astype(np.intp)
        quantiles = np.sort(dense, axis=0)[ranks]
        if not 1 < n_inputs <= _COPULA_INPUTS:
            return cls(quantiles, np.zeros_like(quantiles), np.zeros((0, 0)))
        ties = quantiles[:, None] == quantiles
        density = np.exp(-0.5 * _NORMAL_SCORES**2)
        totals = np.einsum("abi,b->ai", ties, density * _NORMAL_SCORES)
        scores = totals / np.einsum("abi,b->ai", ties, density)
        normal = cls(quantiles, scores, np.zeros((0, 0)))._normal_scores(dense)
        centre = normal.mean(axis=0)
        spread = normal.std(axis=0).clip(_LEAST_SPREAD)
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
            incomplete, starts = np.unique(rows[order], return_index=True)
            known = self._normal_scores(dense[incomplete])
            known[np.searchsorted(incomplete, rows), inputs] = 0
            for scores, gaps in zip(known, np.split(order, starts[1:]), strict=True):
                precision = self.precision[inputs[gaps]]
                covariance = np.linalg.inv(precision[:, inputs[gaps]])
                mean = -covariance @ (precision @ scores)
                noise[gaps] = mean[:, None] + np.linalg.cholesky(covariance) @ noise[gaps]
        places = np.searchsorted((_NORMAL_SCORES[1:] + _NORMAL_SCORES[:-1]) / 2, noise)
        return self.quantiles[places, inputs[:, None]]


class _Imputations:
    """Gathers entries that vary from draw to draw."""

    def __init__(self, n_draws: int, rng: np.random.Generator | None) -> None:
        self.n_draws = n_draws
        self.rng = rng
        self.entries: list[Entries] = []
        self.patterns: list[Array] = []
        self.table = [np.zeros((0, n_draws))]

    def uniform(self, features: Array) -> Floats:
        """Return evenly spread numbers in a random order, for each of these features' gaps.

        They are a Latin hypercube (McKay, Beckman and Conover, 1979).
        """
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
class Imputer:
    encoding: Encoding
    copula: Copula
    n_rows: float  # in training, by weight

    def query(
        self, table: Table, n_draws: int, repeats: int, rng: np.random.Generator | None
    ) -> Query:
        """Return the rows as the kernel takes them. An imputation serves `repeats` draws in turn.

        Without an `rng`, all rows share their imputations, so a row's result depends on it alone.
        With one, the draws are joint: gaps are independent, and so are unseen levels that differ.
        """
        dense, known, gaps = self.encoding.apply(table)
        if known is None:
            nothing = np.zeros(0, np.int64)
            starts = np.zeros(len(dense) + 1, np.int64)
            no_table = np.zeros((0, n_draws))
            return Query(dense, starts, nothing, np.zeros(0), nothing, no_table)
        imputed = _Imputations(n_draws // repeats, rng)
        if len(gaps[0]):
            self._fill_numbers(imputed, dense, known, *gaps)
        for category in np.flatnonzero((table.codes < 0).any(axis=0)).tolist():
            self._fill_category(imputed, category, table.codes[:, category])
        rows, inputs, values = joined([known, *imputed.entries])
        patterns = np.concatenate([np.full(len(known.rows), -1), *imputed.patterns])
        order = rows.argsort(kind="stable")
        starts = rows[order].searchsorted(np.arange(len(dense) + 1))
        table_of_all = np.concatenate(imputed.table).repeat(repeats, axis=1)
        return Query(dense, starts, inputs[order], values[order], patterns[order], table_of_all)

    def _fill_numbers(
        self, imputed: _Imputations, dense: Floats, known: Entries, rows: Array, numbers: Array
    ) -> None:
        encoding = self.encoding
        n_gaps = encoding.share[encoding.n_numbers + numbers] * self.n_rows
        is_new = (n_gaps < _FEW_GAPS) & (encoding.position[numbers] != UNUSED)
        if not is_new.any():
            return
        rows = rows[is_new]
        numbers = numbers[is_new]
        inputs = encoding.position[numbers]
        uniform = imputed.uniform(numbers)
        # A sparse input is 0, or its mean where it is not.
        share = encoding.share[numbers, None]
        mean = (encoding.mean[numbers] / encoding.scale[numbers])[:, None]
        values = np.where(uniform < share, mean / share, 0)
        if (is_dense := inputs < encoding.n_dense).any():
            whole = dense.copy()
            here = known.columns < encoding.n_dense
            whole[known.rows[here], known.columns[here]] += known.values[here]
            noise = special.ndtri(uniform[is_dense])
            values[is_dense] = self.copula.draw(whole, rows[is_dense], inputs[is_dense], noise)
        imputed.add(rows, inputs, np.arange(len(rows)), values)
        # What a few gaps taught their flag is mostly chance, so it is on in only some draws.
        flags = encoding.n_numbers + numbers
        if (used := encoding.position[flags] != UNUSED).any():
            flags = flags[used]
            trust = n_gaps[is_new][used, None] / _FEW_GAPS
            off = np.where(imputed.uniform(flags) > trust, -1 / encoding.scale[flags, None], 0)
            imputed.add(rows[used], encoding.position[flags], np.arange(len(flags)), off)

    def _fill_category(self, imputed: _Imputations, category: int, codes: Array) -> None:
        encoding = self.encoding
        own = encoding.level_slices[category]
        shares = encoding.share[own]
        commonest = np.argsort(-shares, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(shares))]
        if len(commonest) < 2:
            return
        levels = own.start + commonest
        inputs = encoding.position[levels]
        lines = np.arange(len(levels))
        scale = encoding.scale[levels].max()
        gaps = np.flatnonzero(codes == GAP)
        if len(gaps) and shares[0] == 0:
            bounds = shares[commonest].cumsum()[:-1] / shares[commonest].sum()
            # All the gaps share one imputation, or in joint draws each has its own.
            batches = [gaps] if imputed.rng is None else list(gaps[:, None])
            for rows in batches:
                chosen = np.searchsorted(bounds, imputed.uniform(np.array([own.start]))[0])
                one_hot = np.where(lines[:, None] == chosen, 1 / scale, 0)
                imputed.add(rows[:, None], inputs, lines, one_hot)
        unseen = codes.clip(GAP - 1) if imputed.rng is None else codes  # likewise for new levels
        for code in np.unique(unseen[codes < GAP]):
            mix = _new_level(len(levels), imputed.n_draws, np.random.default_rng([category, -code]))
            imputed.add(np.flatnonzero(unseen == code)[:, None], inputs, lines, mix / scale)

    def arrays(self) -> dict[str, Array]:
        return {f"copula/{name}": array for name, array in self.copula._asdict().items()}

    @classmethod
    def restore(cls, archive: storage.Archive, encoding: Encoding, n_rows: float) -> "Imputer":
        n_inputs = encoding.n_dense
        n_joint = n_inputs if 1 < n_inputs <= _COPULA_INPUTS else 0
        copula = Copula(
            archive.array("copula/quantiles", (len(_NORMAL_SCORES), n_inputs)),
            archive.array("copula/scores", (len(_NORMAL_SCORES), n_inputs)),
            archive.array("copula/precision", (n_joint, n_joint)),
        )
        return cls(encoding, copula, n_rows)


def _new_level(n_levels: int, n_draws: int, rng: np.random.Generator) -> Floats:
    """Return random mixes of the known levels, (levels, draws), that make a new one.

    Whatever the levels' weights are, such a mix of them has their mean and their covariance,
    widened as a t interval for a new observation is. Draws come in antithetic pairs.
    """
    n_pairs = math.ceil(n_draws / 2)
    df = max(_FEWEST_DEGREES, n_levels - 1)
    noise = rng.standard_normal((n_levels, n_pairs)) / np.sqrt(rng.chisquare(df, n_pairs) / df)
    # The nearest noise with exactly the t's covariance. Left to chance, a hundred pairs would miss
    # the levels' spread by a tenth.
    left, _, right = np.linalg.svd(noise, full_matrices=False)
    noise = left @ right * math.sqrt(max(noise.shape) * df / (df - 2))
    noise = (noise - noise.mean(axis=0)) * math.sqrt((1 + 1 / n_levels) / (n_levels - 1))
    return 1 / n_levels + np.stack([noise, -noise], axis=2).reshape(n_levels, -1)[:, :n_draws]
