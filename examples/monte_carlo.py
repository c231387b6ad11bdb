"""Three first steps: an area by darts, the Monty Hall game, and Bayes' rule."""

import numpy as np

from priory.textbook import bayes_rule, estimate_area, monty_hall

disc = estimate_area(lambda points: np.hypot(*points.T) < 1, [(-1, 1), (-1, 1)], rng=0)
print(f"a disc's area: {disc.value:.3f} +- {disc.standard_error:.3f}, exactly {np.pi:.3f}")

for switch in (False, True):
    wins = monty_hall(10_000_000, switch=switch, rng=0)
    print(f"Monty Hall with switch={switch} wins {wins.value:.4f}")

# You picked door 1, and the host opened door 2.
print("where the prize is:", bayes_rule([1 / 3, 1 / 3, 1 / 3], [1 / 2, 0, 1]).round(3))

# 1% are ill. The test finds 80% of them, and alarms 9.6% of the others.
print(f"ill, given a positive test: {bayes_rule([0.01, 0.99], [0.8, 0.096])[0]:.2%}")
