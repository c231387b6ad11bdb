"""The wait before a model's draws: from a new process, and to build the model and its program."""

import gc
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import graph_gradients
import graph_models
import numpy as np
import posteriors
from timing import chosen, duration, effective, geometric_mean, means_agree, ratio

import priory.pymc as pm

FROM_A_NEW_PROCESS = ("eight_schools_noncentered", "nes2000", "varying_slopes", "logistic")


def in_new_process(module, name, folder, n_draws):
    """Return the seconds from the start of Python to its end, and the draws."""
    with tempfile.TemporaryDirectory() as scratch:
        out, started = Path(scratch, "draws.npy"), time.perf_counter()
        command = [
            sys.executable,
            posteriors.__file__,
            module,
            name,
            str(folder),
            str(n_draws),
            out,
        ]
        finished = subprocess.run(command, capture_output=True, text=True)
        if finished.returncode:
            raise RuntimeError(f"{module} failed on {name}:\n{finished.stderr}")
        return time.perf_counter() - started, np.load(out)


def new_process(options):
    """PyMC is timed once, between two pairs of priory's runs."""
    ratios = []
    yield "New process to 4,000 draws", "priory", "PyMC", "Times as fast"
    for name in chosen(FROM_A_NEW_PROCESS, options.cases):
        ours, theirs = (
            partial(in_new_process, m, name, options.data) for m in ("priory.pymc", "pymc")
        )
        ours(1)  # writes the bytecode
        theirs(1)  # fills the cache of compiled code
        runs = [run(1000) for run in (ours, ours, theirs, ours, ours)]
        their_seconds, their_draws = runs.pop(2)
        our_seconds, our_draws = np.median([seconds for seconds, _ in runs]), runs[0][1]
        assert means_agree(our_draws, effective(our_draws), their_draws, effective(their_draws))
        ratios.append(their_seconds / our_seconds)
        yield (
            posteriors.label(name),
            duration(our_seconds),
            duration(their_seconds),
            ratio(ratios[-1]),
        )
    if ratios:
        yield f"Geometric mean of {len(ratios)}", "", "", ratio(geometric_mean(ratios))


def seconds_to_build(make_model, rounds=5):
    """Return the median seconds to declare the model, and then to make its program."""
    seconds = []
    for _ in range(rounds):
        gc.collect()  # so that no node of the last round is left to be shared
        started = time.perf_counter()
        model = make_model()
        declared = time.perf_counter()
        model.target()._free_evaluator()
        seconds.append((declared - started, time.perf_counter() - declared))
        del model
    return np.median(seconds, axis=0)


def building(options):
    yield "Model", "Declaring it", "Making its program"
    for name in chosen(posteriors.POSTERIORDB, options.cases):
        build = partial(posteriors.build, pm, name, posteriors.data_of(name, options.data))
        yield name, *map(duration, seconds_to_build(lambda build=build: build()[0]))
    for name in chosen(graph_gradients.CASES, options.cases):
        label, data, _ = graph_gradients.problem(name, options.size)
        build = partial(graph_models.build, pm, getattr(graph_models, name), data)
        yield label, *map(duration, seconds_to_build(build))
