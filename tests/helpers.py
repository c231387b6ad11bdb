import subprocess
import sys

import numpy as np
import pytest

LIKELIHOODS = ["bernoulli", "categorical", "gaussian", "heteroscedastic"]

# By quadrature, for the `observations` fixture.
NORMAL_MEANS, NORMAL_SDS = np.array([1.44221, 1.17413]), np.array([0.03713, 0.02631])

# For runs that are short on purpose, or whose draws the test itself judges.
may_warn = pytest.mark.filterwarnings("ignore::priory.ConvergenceWarning")


def relative_error(actual, expected):
    return np.abs(np.subtract(actual, expected)).max() / np.abs(expected).max()


def problem(module, likelihood, activation="tanh", hidden=(7, 5), n_rows=37, n_inputs=3, seed=0):
    """Return a network from `module`, with random rows, labels and weights."""
    rng = np.random.default_rng(seed)
    n_classes = 4 if likelihood == "categorical" else None
    net = module.Network(n_inputs, hidden, activation, likelihood, n_classes)
    X = rng.normal(size=(n_rows, n_inputs))
    discrete = likelihood in ("bernoulli", "categorical")
    y = rng.integers(n_classes or 2, size=n_rows) if discrete else rng.normal(size=n_rows)
    return net, X, y, 0.4 * rng.normal(size=net.n_weights)


def python(*arguments, **options):
    """Run a new interpreter, and return what it printed."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
