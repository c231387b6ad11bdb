"""Seeds, threads, executors, resuming, Ctrl-C and memory, for every sampler."""

import multiprocessing
import os
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import priory
from priory._inference import chain, runner, sampling
from tests.helpers import interrupted, may_warn, needs_signals, python, without_gradient


def wander(x, rng):
    return x + 0.04 * rng.standard_normal(2), 0.0


SAMPLERS = {
    "adaptive": priory.metropolis,
    "laplace": partial(priory.metropolis, proposal="laplace"),
    "width": partial(priory.metropolis, proposal=0.05),
    "custom": partial(priory.metropolis, proposal=wander, warmup=100, thin=2),
    "nuts": priory.nuts,
    "population": priory.sample,
}
pytestmark = may_warn


@pytest.fixture(params=SAMPLERS)
def run(request, normal_model):
    target = without_gradient(normal_model) if request.param == "population" else normal_model
    return partial(SAMPLERS[request.param], target, draws=200, rng=0)


def assert_same(trace, other):
    assert_array_equal(trace.draws, other.draws)
    assert trace.stats.keys() == other.stats.keys()
    for name in trace.stats:
        assert_array_equal(trace.stats[name], other.stats[name])
    assert trace.acceptance_rate == other.acceptance_rate


def test_a_seed_gives_the_same_draws_however_they_are_made(run, monkeypatch):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    serial = run(n_jobs=1)
    assert_same(run(n_jobs=3), serial)
    assert_array_equal(run(chains=1).draws[0], serial.draws[0])
    assert not np.array_equal(run(rng=1).draws, serial.draws)
    monkeypatch.setattr(runner, "_GROWTH", 1.4)
    assert_same(run(), serial)
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_chains_from_one_start_differ(run):
    assert len(np.unique(run([1.4, 1.2]).draws[:, -1, 0])) == 4


def test_thin_keeps_every_nth_draw(run):
    assert_array_equal(run(thin=5, draws=40).draws, run(thin=1).draws[:, 4::5])


def test_resume_gives_the_draws_of_an_unbroken_run(run, normal_model, tmp_path):
    first, whole = run(draws=70), run()
    assert_same(priory.resume(first, normal_model, 130), whole)
    assert_same(priory.resume(first, normal_model, 130), whole)
    first.save(tmp_path / "trace")
    custom = {"proposal": wander} if run.keywords.get("proposal") is wander else {}
    assert_same(priory.resume(priory.load(tmp_path / "trace"), normal_model, 130, **custom), whole)


def test_a_sampler_is_registered_by_its_class_alone(normal_model, tmp_path, monkeypatch):
    registered = dict(chain.SAMPLERS)
    monkeypatch.setattr(chain, "SAMPLERS", registered)
    monkeypatch.setattr("priory._loading.SAMPLERS", registered)

    @dataclass(frozen=True)
    class Drift(chain.Sampler):
        name = "drift"
        stats: ClassVar = {"lp": np.float64, "acceptance_rate": np.float64}

        def move(self, evaluator, state, rng, n_steps, record, halt):
            for step in range(n_steps):
                state["position"] += rng.normal(0, 0.01, self.ndim)
                state["log_density"][0] = evaluator.log_density(state["position"])
                record.draws[step], log_jacobian = evaluator.to_user_scale(state["position"])
                record.stats["lp"][step] = state["log_density"][0] - log_jacobian
                record.stats["acceptance_rate"][step] = 1

    def run(draws):
        sampler = Drift(ndim=2, warmup=0, thin=1)
        states = sampling.start_chains(sampler, normal_model, [None, None], 0)
        return sampling.sample(sampler, normal_model, states, draws, None, None, None)

    run(5).save(tmp_path / "trace")
    assert_same(priory.resume(priory.load(tmp_path / "trace"), normal_model, 7), run(12))
    with pytest.raises(TypeError, match="'nuts' is taken by Nuts"):
        type("Another", (chain.Sampler,), {"name": "nuts"})


def test_a_new_process_knows_every_name_that_files_hold():
    script = "from priory import _loading; print(*_loading._every_sampler())"
    names = set(python("-c", script).split())
    assert names >= {"metropolis", "nuts", "compound", "population", "undecided"}


def test_resume_refuses_another_target(run, observations):
    with pytest.raises(ValueError, match="another target"):
        priory.resume(run(), priory.NormalPosterior(observations + 0.1))


def test_a_dask_cluster_gives_the_local_draws(dask_client, normal_model, clusters):
    dask_executor = dask_client.get_executor()
    network = priory.Network().posterior(*clusters, dtype="float32")
    function = priory.Density(lambda x: -x @ x, 2, bounds=[(0, None), None])
    for run in (
        partial(priory.metropolis, normal_model),
        partial(priory.metropolis, function),
        partial(priory.sample, without_gradient(normal_model)),
        partial(priory.nuts, network, warmup=30, draws=20, max_tree_depth=5),
    ):
        assert_same(run(executor=dask_executor, rng=0), run(rng=0))
    with pytest.raises(ZeroDivisionError):
        priory.metropolis(lambda x: 1 / int(x[0] < 3), [0.0], executor=dask_executor)


def test_a_process_pool_gives_the_local_draws(run):
    # Not forked: Dask's threads are running, and may hold a lock of AddressSanitizer's.
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same(run(executor=pool), run())


@needs_signals
def test_ctrl_c_returns_what_was_drawn(run, normal_model):
    options = {"thin": 50} if run.keywords.get("proposal") is wander else {"thin": 2000}
    for seconds in (0.4, 2, 10):  # a busy machine may still be in warm-up at the first
        trace, _ = interrupted(run, after=seconds, draws=10**6, **options)
        kept = trace.draws.shape[1]
        if kept:
            break
    assert 0 < kept < 10**6
    assert_same(priory.resume(trace, normal_model, 3), run(draws=kept + 3, **options))


@needs_signals
@pytest.mark.parametrize("sampler", [priory.metropolis, priory.nuts])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_in_warm_up(sampler, n_jobs):
    pause = [0.001]

    def slow(x):
        if pause[0]:
            time.sleep(pause[0])
        return -x @ x

    target = priory.Density(slow, 1, lambda x: -2 * x)
    trace, message = interrupted(sampler, target, n_jobs=n_jobs, rng=0)
    assert trace.draws.shape == (4, 0, 1)
    assert "during warm-up" in message
    pause[0] = 0
    assert_same(priory.resume(trace, target, 50), sampler(target, draws=50, rng=0))


@pytest.mark.parametrize("sampler", [priory.metropolis, priory.nuts])
def test_peak_memory_is_little_more_than_the_trace(sampler, normal_model):
    tracemalloc.start()
    trace = sampler(normal_model, draws=100_000, thin=2, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * (trace.draws.nbytes + trace.stats["lp"].nbytes * len(trace.stats))


@pytest.mark.skipif(os.name == "nt", reason="Windows refuses the allocation itself")
def test_a_trace_too_large_for_memory_is_refused(run):
    with pytest.raises(MemoryError, match="thin"):
        run(draws=10**12)


def test_the_progress_bar_appears_only_when_asked_for(run, capsys):
    run()
    assert capsys.readouterr().err == ""
    run(progress=True)
    assert "100%" in capsys.readouterr().err
