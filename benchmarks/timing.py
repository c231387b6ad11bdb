"""How every ratio is taken: on pinned cores, with the two sides interleaved."""

import os
import time
from contextlib import contextmanager

import numpy as np

CORES = sorted(os.sched_getaffinity(0))
SECONDS_A_TURN = 0.025  # long enough to hide the call from Python


@contextmanager
def on_cores(count):
    """Pin this thread, and so those that it starts."""
    os.sched_setaffinity(0, CORES[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES[-1:])


def race(*calls, rounds=9):
    """Return each call's median seconds, and what each returned in an untimed first round."""
    results, seconds = [call() for call in calls], np.empty((rounds, len(calls)))
    for turn, index in np.ndindex(seconds.shape):
        started = time.perf_counter()
        calls[index]()
        seconds[turn, index] = time.perf_counter() - started
    return np.median(seconds, axis=0), results


def count_for_a_turn(loop):
    """Return how many evaluations take about SECONDS_A_TURN."""
    loop(1)  # compiles
    count = 1
    while True:
        started = time.perf_counter()
        loop(count)
        seconds = time.perf_counter() - started
        if seconds > SECONDS_A_TURN / 4:
            return max(1, round(count * SECONDS_A_TURN / seconds))
        count *= 4


def duration(seconds):
    unit = int(np.clip(-np.floor(np.log10(seconds) / 3), 0, 3))
    return f"{float(f'{seconds * 1000**unit:.3g}'):g} {('s', 'ms', 'µs', 'ns')[unit]}"


def ratio(value):
    return f"{value:,.0f}×" if value >= 20 else f"{value:.2f}×"


def geometric_mean(values):
    return np.exp(np.mean(np.log(values)))


def chosen(names, wanted):
    """Return the names that `--cases` asks for, or all of them."""
    return [name for name in names if not wanted or name in wanted]


def effective(draws):
    """Return the smallest bulk effective sample size in (chains, draws, quantities)."""
    from arviz_stats.base import array_stats

    return array_stats.ess(draws, chain_axis=0, draw_axis=1, method="bulk").min()


def means_agree(draws, size, other_draws, other_size):
    """Return whether all means lie within 4.5 standard errors, given the effective sizes."""
    gap = (draws.mean(axis=(0, 1)) - other_draws.mean(axis=(0, 1))) / other_draws.std(axis=(0, 1))
    return np.abs(gap).max() < 4.5 * np.hypot(size**-0.5, other_size**-0.5)
