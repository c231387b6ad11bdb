"""A model's value and gradient on one core, beside jitted JAX in float64."""

import json
import os
import subprocess
import sys
from functools import partial

import graph_models
import numpy as np
import synthetic
from numpy.testing import assert_allclose
from timing import chosen, count_for_a_turn, duration, geometric_mean, race, ratio

import priory.pymc as pm

HEAD = ("Model", "priory", "JAX", "Times as fast")
ROUNDS = 15

# name: (label, the size that `--size` multiplies)
IN_THE_MEAN = {
    "linear": ("Linear, {:,} × 24", 5000),
    "varying_slopes": ("Varying intercepts and slopes, {:,} rows in 386 groups", 12_573),
    "logistic": ("Logistic, {:,} × 10", 100_000),
    "item_response": ("Item response, {:,} × 40", 300),
    "damped_sine": ("Damped sine, {:,} points", 2000),
    "negative_binomial": ("Negative binomial, {:,} × 5", 12_573),
    "softmax": ("Softmax, {:,} × 20 × 5", 1000),
    "mixture": ("Mixture of three, {:,} rows", 1000),
    "volatility": ("Stochastic volatility by `cumsum`, {:,} steps", 3000),
    "garch_loop": ("GARCH by a Python loop, {:,} steps", 1000),
    "network": ("A 10-16-16-1 network, {:,} rows", 500),
    "matrix_product": ("`L @ L.T`, {0:,} × {0:,}", 100),
    "gaussian_process": ("Gaussian process, {:,} points", 100),
}
BY_SCAN = {
    "garch_scan": ("GARCH by `scan`, {:,} steps", 1000),
    "recurrence": ("A nonlinear recurrence by `scan`, {:,} steps", 1000),
}
CASES = IN_THE_MEAN | BY_SCAN


def family(name):
    """Both spellings of GARCH have the same data, and the same twin in JAX."""
    return "garch" if name.startswith("garch") else name


def problem(name, factor=1):
    """Return the label, the data, and the parameters that made the data."""
    label, size = CASES[name]
    size = max(2, round(factor * size))
    data, point = getattr(synthetic, family(name))(np.random.default_rng(0), size)
    return label.format(size), data, point


def flat(parts, names):
    return np.concatenate([np.ravel(parts[name]) for name in names])


def assert_agree(ours, theirs):
    assert_allclose(ours[0], theirs[0], rtol=1e-9)
    assert_allclose(ours[1], theirs[1], rtol=0, atol=1e-8 * np.abs(theirs[1]).max())


def check_mixture(target, function, point, data):
    """The two sides free a simplex by different maps, so compare them on the user's scale."""
    import peer_jax_models

    value, gradient = peer_jax_models.on_user_scale(function, point, data)
    ours, theirs = target.value_and_gradient(flat(point, point)), (value, flat(gradient, point))
    for _, slopes in (ours, theirs):
        shares = slopes[: len(point["w"])]
        shares -= shares.mean()  # only the slopes along the simplex are defined
    assert_agree(ours, theirs)


def measure(name, factor):
    """Return the label, and the seconds of an evaluation in priory and in JAX's fastest form."""
    import peer_jax_models

    label, data, point = problem(name, factor)
    target = graph_models.build(pm, getattr(graph_models, name), data).target()
    evaluator = target._free_evaluator()
    function, free = getattr(peer_jax_models, family(name)), peer_jax_models.unconstrain(point)
    x = flat(free, point)
    loops = [partial(evaluator.repeat, x), *peer_jax_models.gradient_loops(function, free, data)]
    counts = [count_for_a_turn(loop) for loop in loops]
    seconds, (_, *results) = race(*map(partial, loops, counts), rounds=ROUNDS)
    seconds /= counts

    ours = evaluator.value_and_gradient(x)
    theirs = [(value, flat(gradient, point)) for value, gradient in results]
    if name == "mixture":
        assert np.isfinite(ours[0])
        assert_agree(theirs[0], theirs[-1])
        check_mixture(target, function, point, data)
    else:
        for result in theirs:
            assert_agree(ours, result)
    return label, seconds[0], seconds[1:].min()


def rows(cases, factor):
    def row(label, ours, theirs):
        return label, duration(ours), duration(theirs), ratio(theirs / ours)

    ratios = []
    for name in chosen(IN_THE_MEAN, cases):
        label, ours, theirs = measure(name, factor)
        ratios.append(theirs / ours)
        yield row(label, ours, theirs)
    if ratios:
        yield f"Geometric mean of {len(ratios)}", "", "", ratio(geometric_mean(ratios))
    for name in chosen(BY_SCAN, cases):
        yield row(*measure(name, factor))


def widest(options):
    yield HEAD
    yield from rows(options.cases, options.size)


def avx2(options):
    """In a process of its own, with BLAS and XLA's own code held to the same instructions."""
    env = os.environ | {"PRIORY_SIMD": "avx2", "XLA_FLAGS": "--xla_cpu_max_isa=AVX2"}
    env |= {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
    env |= {"OPENBLAS_CORETYPE": "Haswell"}
    command = [sys.executable, __file__, json.dumps([options.cases, options.size])]
    yield HEAD
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        yield from map(json.loads, process.stdout)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


if __name__ == "__main__":
    for cells in rows(*json.loads(sys.argv[1])):
        print(json.dumps(cells), flush=True)
