"""One of each kind of family, with random outputs and observations for it."""

import numpy as np

from priory._estimators.families import Classes, Observations, Role
from priory._estimators.families.continuous import NormalMixture, Student
from priory._estimators.families.correlated import CorrelatedNormal
from priory._estimators.families.counts import NegativeBinomial
from priory._estimators.families.levels import Ordinal

PLAIN, LOGGED = (3.0, 2.0, None, 0.05, 3.0), (-1.0, 0.8, 6.0, 0.05, 3.0)
FAMILIES = {
    "student": Student(*PLAIN),
    "normal": NormalMixture(*PLAIN),
    "mixture": NormalMixture(*PLAIN, 2),
    "positive": NormalMixture(*LOGGED, 2),
    "hurdle": NormalMixture(*LOGGED, 2, zero_logit=-0.5),
    "count": NegativeBinomial(1.0, 0.9, 2.0, -1.0),
    "zero-inflated": NegativeBinomial(1.0, 0.9, 2.0, -1.0, -0.5),
    "ordinal": Ordinal((1, 2, 2.5, 4, 9), (-1, -0.2, 0, 1.1)),
    "two scores": Ordinal((0, 1), (0.3,)),
    "correlated": CorrelatedNormal(tuple(NormalMixture(*s) for s in (PLAIN, LOGGED, PLAIN))),
    "binary": Classes(2),
    "classes": Classes(5),
}


def random_outputs(family, n_draws, n_rows, rng):
    tails = np.array(family.tail_offsets())
    outputs = tails[rng.integers(len(tails), size=n_draws)].T[..., None].repeat(n_rows, axis=2)
    for output, values in zip(family.outputs, outputs, strict=True):
        if output.role != Role.TAILS:
            values += rng.normal(0, 0.6, (n_draws, 1 if output.role == Role.CONSTANT else n_rows))
    return outputs


def simulated(family, n_rows, rng):
    """Return observations, with known errors and censoring if the family takes them."""
    if isinstance(family, Classes):
        return Observations(rng.integers(family.n_classes, size=n_rows).astype(float))
    y = family.predictive(random_outputs(family, 1, n_rows, rng)).sample(rng)[0]
    y_std = rng.uniform(0, 2, n_rows) if "y_std" in family.allowed_extras() else None
    censored = (
        (rng.random(n_rows) < 0.3) & (y != 0) if "censored" in family.allowed_extras() else None
    )
    return Observations(y, y_std, censored)
