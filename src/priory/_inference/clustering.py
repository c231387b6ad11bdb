"""Fits a normal mixture to weighted points, and chooses the number of its components.

Components are split and merged (Ueda et al., 2000) by a penalised likelihood, between steps of EM
(Dempster, Laird and Rubin, 1977).
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from priory._base.types import Array, Floats
from priory._inference.mixture import Mixture, log_sum_exp

MAX_COMPONENTS = 48
# Times the corrected AIC's, since a split is the best of several that were tried.
_PENALTY = 1.5
_SPLIT_STEPS = 6  # of EM, for the two halves of a split
_TRIAL_STEPS = 2  # after which a split is given up if its gain is far short of its penalty
_FAR_SHORT = 3  # the factor that counts as far
_NEGLIGIBLE = 1e-3  # a component's share of a point, below which the point is left out of its fit
_OVERLAP = 0.02  # the share of a component's points that another must have, to try a merge
_FEW_COORDINATES = 4  # up to which a cut across each of them is tried
_RIDGE = 1e-10  # of each variance, added so that a covariance has a Cholesky factor
_NO_MASS = 1e-100  # a weight that counts as none, well before its square underflows


def _fewest_points(ndim: int) -> int:
    """Return the effective size that a component needs: twice that at which AICc is infinite."""
    return 2 * (ndim + 2)


class Points(NamedTuple):
    positions: Floats  # (count, ndim)
    weights: Floats  # in units of independent points

    def shared(self, shares: Floats) -> "Points":
        """Return a component's points, with its share of their weights."""
        rows = np.flatnonzero(shares > _NEGLIGIBLE)
        return Points(self.positions.take(rows, axis=0), (self.weights * shares).take(rows))


class Normal(NamedTuple):
    """A component."""

    mass: float  # the weight of its points
    n_effective: float  # how many independent points they are worth
    centre: Floats
    root: Floats  # upper triangular

    @property
    def log_volume(self) -> float:
        return float(np.log(self.root.diagonal()).sum())

    @property
    def penalty(self) -> float:
        """By how much its own points flatter its log-likelihood (Hurvich and Tsai, 1989)."""
        ndim = len(self.centre)
        n_parameters = ndim * (ndim + 3) / 2 + 1
        return _PENALTY * n_parameters * self.mass / (self.n_effective - ndim - 2) + math.log(
            self.n_effective
        )

    def standardised(self, positions: Floats) -> Floats:
        return np.asarray((positions - self.centre) @ np.linalg.inv(self.root))

    def log_terms(self, positions: Floats) -> Floats:
        """Return the log of its mass times its density, up to a constant."""
        z = self.standardised(positions)
        log_peak = math.log(self.mass) - self.log_volume
        return np.asarray(log_peak - 0.5 * np.einsum("ij,ij->i", z, z))


class Clustering:
    """`independence` is what one point is worth, as a share of an independent one."""

    def __init__(self, ndim: int, independence: float) -> None:
        self.ndim = ndim
        self.independence = independence

    def normal(self, points: Points) -> Normal | None:
        """Return the best normal for the points, unless they are too few."""
        positions, weights = points
        mass = float(weights.sum())
        if not mass > _NO_MASS:
            return None
        count = self.independence * mass**2 / float(weights @ weights)
        if count < _fewest_points(self.ndim):
            return None
        centre = weights @ positions / mass
        scaled = (positions - centre) * np.sqrt(weights / mass)[:, None]
        covariance = np.asarray(scaled.T @ scaled)
        covariance.flat[:: self.ndim + 1] *= 1 + _RIDGE
        try:
            root = np.asarray(np.linalg.cholesky(covariance).T, float)
        except np.linalg.LinAlgError:
            return None
        return Normal(mass, count, centre, root) if np.isfinite(root).all() else None

    def m_step(self, points: Points, shares: Floats) -> list[Normal]:
        """Take EM's M step, and drop any component that has too few points."""
        found = (self.normal(points.shared(row)) for row in shares)
        return [normal for normal in found if normal is not None]

    def em_step(self, points: Points, normals: list[Normal]) -> list[Normal]:
        """Take a whole step of EM."""
        return self.m_step(points, _e_step(points, normals)[0]) or normals

    def split(self, points: Points, whole: Normal, room: int) -> list[Normal]:
        """Return the component itself, or up to `room` that describe its points better."""
        if room < 2 or whole.n_effective < 2 * _fewest_points(self.ndim):
            return [whole]
        side = _best_cut(points, whole)
        if len(pair := self.m_step(points, np.array([side, ~side], float))) < 2:
            return [whole]
        for step in range(_SPLIT_STEPS):
            shares, score = _e_step(points, pair)
            gain = score - _score_alone(whole)
            cost = pair[0].penalty + pair[1].penalty - whole.penalty
            if step == _SPLIT_STEPS - 1 or (step >= _TRIAL_STEPS and gain < cost / _FAR_SHORT):
                break
            if len(pair := self.m_step(points, shares)) < 2:
                return [whole]
        if gain < cost or len(pair := self.m_step(points, shares)) < 2:
            return [whole]
        first = self.split(points.shared(shares[0]), pair[0], room - 1)
        return first + self.split(points.shared(shares[1]), pair[1], room - len(first))

    def merged(self, points: Points, normals: list[Normal]) -> list[Normal]:
        """Join overlapping pairs that one component describes as well."""
        shares, _ = _e_step(points, normals)
        overlaps = np.triu((shares * points.weights) @ shares.T, 1)
        masses = [normal.mass for normal in normals]
        overlaps /= np.minimum.outer(masses, masses)
        left = dict(enumerate(normals))
        joined = []
        for place in np.argsort(-overlaps, axis=None)[: len(normals)]:
            a, b = divmod(int(place), len(normals))
            if overlaps[a, b] > _OVERLAP and a in left and b in left:
                both = points.shared(shares[a] + shares[b])
                pair = [left[a], left[b]]
                if (whole := self.normal(both)) is not None:
                    gain = _e_step(both, pair)[1] - _score_alone(whole)
                    if gain < pair[0].penalty + pair[1].penalty - whole.penalty:
                        joined.append(whole)
                        del left[a], left[b]
        return [*left.values(), *joined]


def _e_step(points: Points, normals: Sequence[Normal]) -> tuple[Floats, float]:
    """Take EM's E step: return each component's share of each point, and the log-likelihood."""
    terms = np.array([normal.log_terms(points.positions) for normal in normals])
    totals = log_sum_exp(terms)
    log_mass = math.log(sum(normal.mass for normal in normals))
    return np.exp(terms - totals), float(points.weights @ (totals - log_mass))


def _score_alone(normal: Normal) -> float:
    """Return the log-likelihood of a component's own points, if it is the only one."""
    return -normal.mass * (normal.log_volume + len(normal.centre) / 2)


def _best_cut(points: Points, whole: Normal) -> Array:
    """Return which points lie on one side of the cut whose sides two normals describe best."""
    shares = points.weights / whole.mass
    z = whole.standardised(points.positions)
    cuts = np.array(list(_cuts(z, shares, whole.root)))
    ndim = z.shape[1]
    # Each side's mass, first moments and second moments, in one matrix.
    extended = np.vstack([np.ones(len(z)), z.T]) * np.sqrt(shares)
    one_side = np.array([(extended * cut) @ extended.T for cut in cuts])
    moments = np.array([one_side, extended @ extended.T - one_side])
    masses = np.maximum(moments[..., 0, 0], 1e-300)
    log_volumes = 0.5 * (np.linalg.slogdet(moments)[1] - (ndim + 1) * np.log(masses))
    # The cost of naming each point's side is halved, since EM will let the sides overlap.
    scores = (masses * (0.5 * np.log(masses) - log_volumes)).sum(axis=0)
    has_enough = masses.min(axis=0) * whole.n_effective > _fewest_points(ndim)
    return np.asarray(cuts[np.argmax(np.where(has_enough, np.nan_to_num(scores), -np.inf))])


def _cuts(z: Floats, shares: Floats, root: Floats) -> Iterator[Array]:
    """Yield ways to part standardised points, across directions in which they look least normal."""
    squares = np.einsum("ij,ij->i", z, z)
    ndim = len(root)
    coordinates = root / np.linalg.norm(root, axis=0)  # in columns, as directions of z
    widest = coordinates @ np.linalg.eigh(coordinates.T @ coordinates)[1][:, -2:]
    by_kurtosis = np.linalg.eigh((z * (shares * squares)[:, None]).T @ z)[1][:, [0, -1]]
    skewed = (shares * squares) @ z
    directions = np.column_stack([widest, by_kurtosis, skewed, coordinates])
    along = z @ (directions / np.linalg.norm(directions, axis=0))

    # Kurtosis less squared skewness is 3 for a normal, and falls to 1 for two separate points.
    cubes = along * along * along
    two_pointed = np.argmin(shares @ (cubes * along) - (shares @ cubes) ** 2)
    n_special = directions.shape[1] - ndim
    chosen = {int(two_pointed), widest.shape[1] - 1, n_special - 2, n_special - 1}
    if ndim <= _FEW_COORDINATES:
        chosen |= set(range(n_special, directions.shape[1]))
    for index in sorted(chosen):
        yield along[:, index] > _two_means_threshold(along[:, index], shares)
    yield squares > ndim  # a core and its tails


def _two_means_threshold(values: Floats, shares: Floats) -> float:
    """Return the cut of centred values that leaves most of their variance between its sides."""
    order = values.argsort()
    below = shares[order].cumsum()[:-1].clip(1e-9, 1 - 1e-9)
    moments = (shares * values)[order].cumsum()[:-1]
    return float(values[order[np.argmax(moments**2 / (below * (1 - below)))]])


def fit_mixture(
    positions: Floats, weights: Floats, start: Mixture | None, independence: float = 1.0
) -> Mixture:
    """Return a mixture for weighted points, going on from the components of `start`."""
    positions, weights = positions[weights > 0], weights[weights > 0] / weights.sum()
    points = Points(positions, independence * weights / (weights @ weights))
    clustering = Clustering(positions.shape[1], independence)
    normals = []
    if start is not None:
        normals = clustering.m_step(points, start.shares(positions))
    if not normals:
        normals = clustering.m_step(points, np.ones((1, len(weights))))
    if not normals:
        return _with_no_correlation(positions, weights)

    parts: list[Normal] = []
    for index, shares in enumerate(_e_step(points, normals)[0]):
        own = points.shared(shares)
        room = MAX_COMPONENTS - len(parts) - (len(normals) - 1 - index)
        if (whole := clustering.normal(own)) is not None:
            parts += clustering.split(own, whole, room)
    normals = parts or normals
    if len(normals) > 1:
        normals = clustering.merged(points, clustering.em_step(points, normals))
        normals = clustering.em_step(points, normals)

    masses = np.array([normal.mass for normal in normals])
    # New points lie further from a fitted normal than its own do.
    roots = [
        x.root * math.sqrt((x.n_effective + 1) / (x.n_effective - len(x.centre) - 2))
        for x in normals
    ]
    centres = np.array([normal.centre for normal in normals])
    mixture = Mixture(masses / masses.sum(), centres, np.ascontiguousarray(roots))
    return mixture.with_best_tails(positions, weights)


def _with_no_correlation(positions: Floats, weights: Floats) -> Mixture:
    centre = weights @ positions
    sds = np.sqrt(weights @ np.square(positions - centre))
    sds = np.maximum(sds, np.sqrt(_RIDGE) * np.maximum(np.abs(centre), _RIDGE))
    return Mixture(np.ones(1), centre[None], np.diag(sds)[None])
