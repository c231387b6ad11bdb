"""The estimators' speed beside the released package's: a study of tables.py.

Each timing is a process of its own, on one core, that runs a task of this file and prints its CPU
seconds. The two packages take turns, and a figure is the median over the rounds. The released one
has no warm start and refuses a sparse matrix, so it is given the narrower ones as dense arrays.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import table_sets
from reporting import head, row
from scipy import sparse
from scoring import estimator, quietly_on_one_thread
from timing import CORES, duration

ONE_ROW_TABLES = ("barrel", "insurance", "hotel")
ONE_ROW_CALLS = 200
WARM_TABLES = ("barrel", "insurance", "chemyield")
SPARSE_ROWS, NONZEROS_IN_A_ROW = 500, 10
SPARSE_COLUMNS, WIDEST_DENSE = (100, 400, 1600, 6400), 400


def cpu_seconds(call, *arguments):
    started = time.process_time()
    call(*arguments)
    return time.process_time() - started


def time_fit(method, data, name):
    case = table_sets.load(Path(data), name)
    X, y, _, _ = case.folds[0]
    return [cpu_seconds(estimator(case.kind, method=method).fit, X, y)]


def time_one_row(method, data, name, form):
    X, y, X_test, _ = table_sets.load(Path(data), name).folds[0]
    one_row = X_test[:1]
    if form == "NumPy":
        X, one_row = X.to_numpy(), one_row.to_numpy()
    model = estimator(method=method).fit(X, y)
    return [np.median([cpu_seconds(model.predict, one_row) for _ in range(ONE_ROW_CALLS)])]


def time_warm_refit(method, data, name):
    X, y, _, _ = table_sets.load(Path(data), name).folds[0]
    warm = estimator(method=method, warm_start=True).fit(X[:-1], y[:-1])
    return [cpu_seconds(model.fit, X, y) for model in (estimator(method=method), warm)]


def time_sparse_fit(method, n_columns, form):
    rng = np.random.default_rng(0)
    X = np.zeros((SPARSE_ROWS, n_columns))
    X[:, :NONZEROS_IN_A_ROW] = rng.uniform(0.5, 1.5, (SPARSE_ROWS, NONZEROS_IN_A_ROW))
    X = rng.permuted(X, axis=1)
    y = rng.normal(X @ rng.normal(size=n_columns))
    X = sparse.csr_array(X) if form == "sparse" else X
    return [cpu_seconds(estimator(method=method).fit, X, y)]


def run(options, package, task, *arguments):
    """Return a task's seconds with the package in that folder or, given None, the usual one."""
    environment = os.environ | ({"PYTHONPATH": str(package)} if package else {})
    request = json.dumps([task.__name__, options.method, *arguments], default=str)
    command = [sys.executable, __file__, request]
    return json.loads(subprocess.check_output(command, env=environment))


def medians(options, *sides):
    rounds = [[run(options, *side) for side in sides] for _ in range(options.rounds)]
    return np.median(rounds, axis=0).ravel()


def compare(options, label, *task):
    released, ours = medians(options, (options.released, *task), (None, *task))
    row(label, duration(released), duration(ours), f"{released / ours:.2f}")


def speed(options):
    head("Fit", "Released", "Now", "Times as fast")
    for name in options.tables:
        compare(options, name, time_fit, options.data, name)

    head("Predict one row", "Released", "Now", "Times as fast")
    compare(options, "barrel, NumPy", time_one_row, options.data, "barrel", "NumPy")
    for name in ONE_ROW_TABLES:
        if name in options.tables:
            compare(options, f"{name}, DataFrame", time_one_row, options.data, name, "DataFrame")

    head("One new row", "Fresh fit", "Warm refit", "Share")
    for name in WARM_TABLES:
        if name in options.tables:
            fresh, warm = medians(options, (None, time_warm_refit, options.data, name))
            row(name, duration(fresh), duration(warm), f"{warm / fresh:.1%}")

    head(f"Columns, with {SPARSE_ROWS * NONZEROS_IN_A_ROW:,} non-zeros", "Now", "Released, dense")
    for n_columns in SPARSE_COLUMNS:
        sides = [(None, time_sparse_fit, n_columns, "sparse")]
        if n_columns <= WIDEST_DENSE:
            sides.append((options.released, time_sparse_fit, n_columns, "dense"))
        ours, *released = map(duration, medians(options, *sides))
        row(n_columns, ours, *released or [""])


if __name__ == "__main__":
    os.sched_setaffinity(0, CORES[-1:])
    tasks = time_fit, time_one_row, time_warm_refit, time_sparse_fit
    name, *arguments = json.loads(sys.argv[1])
    with quietly_on_one_thread():
        print(json.dumps({task.__name__: task for task in tasks}[name](*arguments)))
