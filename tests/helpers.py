import copy
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import priory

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


def without_gradient(target):
    plain = copy.copy(target)
    plain._has_gradient = False
    return plain


def interrupted(call, *arguments, after=0.4, **options):
    """Press Ctrl-C `after` so many seconds of a call that would take hours."""
    threads = set(threading.enumerate())
    timer = threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.warns(priory.InterruptedWarning) as caught:
        trace = call(*arguments, **options)
    timer.join()
    assert set(threading.enumerate()) <= threads
    return trace, str(caught[0].message)


needs_signals = pytest.mark.skipif(os.name == "nt", reason="Windows cannot send itself Ctrl-C")
