"""Seeded data for the models of graph_models.py.

Each function returns the data, and the parameters that made them, in the model's own order.
"""

import numpy as np


def expit(x):
    """Not SciPy's, whose import would count in the time from a new process."""
    return 1 / (1 + np.exp(-x))


def design(rng, rows, columns):
    """Return continuous columns, so that no two rows are equal, with correlations of 0.3."""
    shared = rng.normal(size=(rows, 1))
    return np.sqrt(0.3) * shared + np.sqrt(0.7) * rng.normal(size=(rows, columns))


def membership(rng, rows, groups):
    """Return each row's group. The groups have uneven sizes, and the rows are in no order."""
    return rng.choice(groups, rows, p=rng.dirichlet(np.full(groups, 2.0)))


def linear(rng, rows, columns=24):
    X, beta = design(rng, rows, columns), rng.normal(size=columns)
    y = rng.normal(1 + X @ beta, 0.7)
    return {"X": X, "y": y}, {"intercept": 1.0, "beta": beta, "sigma": 0.7}


def varying_slopes(rng, rows, groups=386):
    group, x = membership(rng, rows, groups), rng.normal(size=rows)
    z_a, z_b = rng.normal(size=(2, groups))
    y = rng.normal((1 + 0.5 * z_a)[group] + (-0.6 + 0.3 * z_b)[group] * x, 0.8)
    truth = {"mu_a": 1.0, "mu_b": -0.6, "sigma_a": 0.5, "sigma_b": 0.3, "z_a": z_a, "z_b": z_b}
    return {"group": group, "groups": groups, "x": x, "y": y}, truth | {"sigma": 0.8}


def logistic(rng, rows, columns=10):
    X, beta = design(rng, rows, columns), rng.normal(0, 0.5, columns)
    y = rng.binomial(1, expit(X @ beta - 0.5))
    return {"X": X, "y": y}, {"intercept": -0.5, "beta": beta}


def item_response(rng, people, items=40):
    ability, difficulty = rng.normal(size=people), rng.normal(size=items)
    discrimination = rng.lognormal(0, 0.3, items)
    y = rng.binomial(1, expit(discrimination * (ability[:, None] - difficulty)))
    truth = {"ability": ability, "difficulty": difficulty, "discrimination": discrimination}
    return {"y": y}, truth


def damped_sine(rng, points):
    t = np.sort(rng.uniform(0, 10, points))
    y = rng.normal(2 * np.exp(-0.3 * t) * np.sin(3 * t + 0.5), 0.2)
    truth = {"amplitude": 2.0, "decay": 0.3, "frequency": 3.0, "phase": 0.5, "sigma": 0.2}
    return {"t": t, "y": y}, truth


def negative_binomial(rng, rows, columns=5):
    X, beta = design(rng, rows, columns), rng.normal(0, 0.3, columns)
    y = rng.negative_binomial(3, 3 / (3 + np.exp(1.5 + X @ beta)))
    return {"X": X, "y": y}, {"intercept": 1.5, "beta": beta, "dispersion": 3.0}


def softmax(rng, rows, columns=20, classes=5):
    X, intercept = design(rng, rows, columns), rng.normal(0, 0.5, classes)
    beta = rng.normal(0, 0.5, (columns, classes))
    y = np.argmax(intercept + X @ beta + rng.gumbel(size=(rows, classes)), axis=1)
    return {"X": X, "y": y, "classes": classes}, {"intercept": intercept, "beta": beta}


def mixture(rng, rows):
    w, mu, sigma = np.array([[0.3, 0.45, 0.25], [-3, 0, 4], [0.8, 1, 1.4]])
    component = rng.choice(3, rows, p=w)
    return {"y": rng.normal(mu[component], sigma[component])}, {"w": w, "mu": mu, "sigma": sigma}


def volatility(rng, steps):
    z, step_size = rng.normal(size=steps), 2 / np.sqrt(steps)
    y = rng.normal(0, np.exp((-1 + step_size * np.cumsum(z)) / 2))
    return {"y": y}, {"level": -1.0, "step_size": step_size, "z": z}


def garch(rng, steps):
    y, variance = np.empty(steps), 1.0
    for t in range(steps):
        y[t] = rng.normal(0.5, np.sqrt(variance))
        variance = 0.2 + 0.25 * (y[t] - 0.5) ** 2 + 0.6 * variance
    return {"y": y}, {"mu": 0.5, "omega": 0.2, "reaction": 0.25, "memory": 0.6}


def network(rng, rows):
    X = design(rng, rows, 10)
    shapes = {"W1": (10, 16), "b1": 16, "W2": (16, 16), "b2": 16, "w3": 16, "b3": None}
    p = {name: rng.normal(0, 0.3, shape) for name, shape in shapes.items()}
    hidden = np.tanh(np.tanh(X @ p["W1"] + p["b1"]) @ p["W2"] + p["b2"])
    return {"X": X, "y": rng.normal(hidden @ p["w3"] + p["b3"], 0.3)}, p | {"sigma": 0.3}


def matrix_product(rng, side):
    L = rng.normal(0, side**-0.5, (side, side))
    return {"y": rng.normal(L @ L.T, 1)}, {"L": L}


def gaussian_process(rng, points):
    x = np.sort(rng.uniform(0, 10, points))
    squares = (x[:, None] - x) ** 2
    covariance = 1.5**2 * np.exp(-0.5 * squares / 1.2**2) + 0.3**2 * np.eye(points)
    y = np.linalg.cholesky(covariance) @ rng.normal(size=points)
    return {"x": x, "y": y}, {"amplitude": 1.5, "length": 1.2, "sigma": 0.3}


def recurrence(rng, steps):
    force, path, state = rng.normal(size=steps), np.empty(steps), 0.0
    for t in range(steps):
        state = path[t] = 0.8 * np.tanh(state) + 0.5 * force[t]
    truth = {"feedback": 0.8, "gain": 0.5, "sigma": 0.2}
    return {"force": force, "y": rng.normal(path, 0.2)}, truth
