"""How a model's time and memory grow with its rows and its terms, at a size and ten times it."""

import gc
import tracemalloc
from functools import partial

import graph_models
import numpy as np
import synthetic
from startup import seconds_to_build
from timing import chosen, count_for_a_turn, duration, race

import priory.pymc as pm


def chained_terms(pm, d):
    """An observed variable for each step, whose mean depends on the last one's."""
    feedback = pm.Normal("feedback", 0, 1)
    gain = pm.Normal("gain", 0, 1)
    sigma = pm.HalfNormal("sigma", 1)
    state = 0.0
    for step, (force, y) in enumerate(zip(d["force"], d["y"], strict=True)):
        state = feedback * pm.math.tanh(state) + gain * force
        pm.Normal(f"y{step}", state, sigma, observed=y)


# name: (label, the smaller size, the model, its data)
CASES = {
    "logistic": ("Logistic, {:,} × 10", 100_000, graph_models.logistic, synthetic.logistic),
    "varying_slopes": (
        "Varying intercepts and slopes, {:,} rows in 386 groups",
        100_000,
        graph_models.varying_slopes,
        synthetic.varying_slopes,
    ),
    "terms": ("A Python loop of {:,} observed variables", 300, chained_terms, synthetic.recurrence),
}


def amount(n_bytes):
    return f"{n_bytes / 1e6:,.1f} MB" if n_bytes >= 1e6 else f"{n_bytes / 1e3:,.1f} kB"


def measure(make_model):
    """Return the cells of a row. The peak covers the build and a gradient, and not the input."""
    build_seconds = seconds_to_build(make_model, rounds=3).sum()
    gc.collect()
    tracemalloc.start()
    evaluator = make_model().target()._free_evaluator()
    x = np.full(evaluator.ndim, 0.1)
    value, _ = evaluator.value_and_gradient(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(value)

    count = count_for_a_turn(partial(evaluator.repeat, x))
    (seconds,), _ = race(partial(evaluator.repeat, x, count))
    times = duration(build_seconds), duration(seconds / count)
    return *times, amount(peak), amount(evaluator.workspace_bytes)


def study(options):
    yield "Model", "Building", "Gradient", "Peak memory", "Workspace"
    for name in chosen(CASES, options.cases):
        label, smaller, declare, make_data = CASES[name]
        smaller = max(2, round(options.size * smaller))
        for size in (smaller, 10 * smaller):
            data, _ = make_data(np.random.default_rng(0), size)
            yield label.format(size), *measure(partial(graph_models.build, pm, declare, data))
