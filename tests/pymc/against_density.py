"""Holds a distribution's draws to its own density. PyMC is not needed."""

import numpy as np

import priory.pymc as pm

FALSE_ALARM = 1e-5  # the chance that a right sampler fails, for each entry that is tested
STANDARD_ERRORS = 4.5  # about the same chance
NODES, WEIGHTS = np.polynomial.legendre.leggauss(3)


def draws_of(rv, count, seed):
    draws = pm.draw(rv, count, random_seed=seed)
    assert (draws.shape, draws.dtype) == ((count, *rv.node.shape), rv.dtype)
    return draws


def check_draws(rv, count=10_000, seed=0, atoms=()):
    """Apply Kolmogorov's test to each entry of a `.dist()` whose events are scalars.

    The cdf is the density's sum, or its integral from one draw to the next, so a density that does
    not add up to 1 fails too. `atoms` are the values at which a continuous variable has a mass.
    """
    draws = draws_of(rv, count, seed)
    limit = np.sqrt(np.log(2 / FALSE_ALARM) / (2 * count))  # Massart (1990)
    for index in np.ndindex(draws.shape[1:]):

        def density(x, index=index):
            log_density = pm.logp(rv, x.reshape(-1, *[1] * len(index))).eval()
            return np.exp(log_density[:, *index]).reshape(x.shape)

        column = np.sort(draws[:, *index])
        assert (density(column) > 0).all(), f"entry {index} has an impossible draw"
        if rv.is_discrete:
            points = np.arange(column[0], column[-1] + 1)
            masses = density(points)
        else:
            points = np.unique(column)
            middles, halves = (points[1:] + points[:-1]) / 2, np.diff(points) / 2
            masses = np.append(0, density(middles[:, None] + halves[:, None] * NODES) @ WEIGHTS)
            masses[1:] *= halves
            if (is_atom := np.isin(points, atoms)).any():
                masses[is_atom] += density(points[is_atom])
        distance = np.abs(masses.cumsum() - column.searchsorted(points, "right") / count).max()
        assert distance < limit, f"entry {index} is {distance:.3f} from its density's cdf"


def check_ratios(rv, *neighbours, count=10_000, seed=0):
    """For events of any shape: over draws of `rv`, a neighbour's density over its own averages 1.

    A neighbour has slightly other parameters and no wider support. Give one for each parameter.
    """
    draws = draws_of(rv, count, seed)
    own = pm.logp(rv, draws).eval()
    assert np.isfinite(own).all(), "a draw is impossible"
    for place, neighbour in enumerate(neighbours):
        ratios = np.exp(pm.logp(neighbour, draws).eval() - own).reshape(count, -1)
        errors = ratios.std(axis=0) / np.sqrt(count)
        assert 0 < errors.max() < 0.03, f"neighbour {place} is too near or too far to tell"
        scores = np.abs(ratios.mean(axis=0) - 1) - STANDARD_ERRORS * errors
        assert (scores <= 1e-12).all(), f"neighbour {place} averages {ratios.mean(axis=0)}"
