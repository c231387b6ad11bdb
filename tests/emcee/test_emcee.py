"""priory.emcee: its moves against exact answers, its loop against NumPy's, and emcee itself."""

import _thread
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import signal, stats

import priory
from priory import emcee
from priory.emcee import moves

MEAN, SCALES = np.array([1.0, -2.0, 0.5]), np.array([1.0, 0.2, 3.0])
MOVES = {
    "stretch": lambda: moves.StretchMove(),
    "stretch in three fixed groups": lambda: moves.StretchMove(
        3.0, nsplits=3, randomize_split=False
    ),
    "differential": lambda: moves.DEMove(sigma=0.1),
    "snooker": lambda: moves.DESnookerMove(),
    "walk": lambda: moves.WalkMove(),
    "walk by five": lambda: moves.WalkMove(5),
    "kernel density": lambda: moves.KDEMove(),
    "silverman": lambda: moves.KDEMove("silverman"),
    "one variance": lambda: moves.GaussianMove(0.3, factor=3.0),
    "a covariance": lambda: moves.GaussianMove(np.diag(SCALES**2) + 0.05),
    "a random axis": lambda: moves.GaussianMove(4 * SCALES**2, "random"),
    "each axis in turn": lambda: moves.GaussianMove(4 * SCALES**2, "sequential"),
    "a mixture": lambda: [(moves.DEMove(), 0.8), (moves.DESnookerMove(), 0.2)],
}


def normal(x):
    return -0.5 * np.sum(((x - MEAN) / SCALES) ** 2)


def with_blobs(x):
    if x[0] < 0:
        return -np.inf, -np.inf, 0
    return normal(x), x[1] * x[2], 1 + (x[0] > 1)


def started(function=normal, library=emcee, nwalkers=21, **options):
    np.random.seed(1)
    start = MEAN + 0.3 * SCALES * np.random.randn(nwalkers, 3)
    return library.EnsembleSampler(nwalkers, 3, function, **options), start


def ran(steps=40, run_options=None, **options):
    sampler, start = started(**options)
    sampler.run_mcmc(start, steps, **run_options or {})
    return sampler


def assert_same(a, b):
    np.testing.assert_allclose(a.get_chain(), b.get_chain(), rtol=1e-7, atol=1e-7)
    np.testing.assert_allclose(a.get_log_prob(), b.get_log_prob(), rtol=1e-7, atol=1e-7)
    np.testing.assert_array_equal(a.acceptance_fraction, b.acceptance_fraction)


@pytest.mark.parametrize("name", MOVES)
def test_a_compiled_move_takes_the_steps_of_its_twin(name):
    native, plain = (ran(15, moves=MOVES[name](), record=record) for record in (True, False))
    assert_same(native, plain)
    assert native._random.randn() == plain._random.randn()


@pytest.mark.parametrize("name", MOVES)
def test_a_move_leaves_the_target_as_it_is(name):
    sampler = ran(6000, moves=MOVES[name](), nwalkers=48, record=True)
    z = (sampler.get_chain(discard=1000) - MEAN) / SCALES
    for values, exact in [(z, 0), (z**2, 1)]:
        batches = values.reshape(10, -1, 3).mean(axis=1)
        assert np.all(np.abs(batches.mean(axis=0) - exact) < 5 * stats.sem(batches))
        assert np.all(stats.sem(batches) < 0.05)


def test_the_default_move_gives_emcees_own_chain():
    assert_same(ran(), ran(library=pytest.importorskip("emcee")))


def test_the_generator_thinning_and_continuing_give_one_chain():
    whole = ran(60, moves=moves.DEMove())
    sampler, start = started(moves=moves.DEMove())
    for count, state in enumerate(sampler.sample(start, iterations=30), 1):
        np.testing.assert_array_equal(sampler.get_chain()[count - 1], state.coords)
    sampler.run_mcmc(state, 10)
    pickle.loads(pickle.dumps(sampler)).run_mcmc(None, 5)
    sampler.run_mcmc(None, 20)
    np.testing.assert_array_equal(sampler.get_chain(), whole.get_chain())
    thinned = ran(20, {"thin_by": 3}, moves=moves.DEMove())
    np.testing.assert_array_equal(thinned.get_chain(), whole.get_chain(thin=3))


@pytest.mark.parametrize("dtype", [None, [("product", float), ("side", int)]])
def test_recorded_blobs_are_the_functions_own(dtype):
    native, plain = (ran(function=with_blobs, blobs_dtype=dtype, record=r) for r in (True, False))
    assert native.get_blobs().dtype == plain.get_blobs().dtype
    np.testing.assert_allclose(native.get_blobs().tolist(), plain.get_blobs().tolist(), 1e-7)


def test_blobs_that_are_not_numbers_run_in_python():
    sampler = ran(3, function=lambda x: (normal(x), {"x": 1}))
    assert not sampler.recorded
    assert sampler.get_blobs()[0, 0] == {"x": 1}


@pytest.mark.parametrize(
    "options",
    [
        {"function": lambda x, a, b=0: normal(x * a + b), "args": [1.0], "kwargs": {"b": 0.0}},
        {"function": lambda x: -0.5 * (((x - MEAN) / SCALES) ** 2).sum(axis=1), "vectorize": True},
        {
            "function": lambda p: normal(np.array([p["a"], p["b"], p["c"]])),
            "parameter_names": [*"abc"],
        },
        {
            "function": lambda p: normal(np.append(p["v"], p["c"])),
            "parameter_names": {"v": [0, 1], "c": 2},
        },
    ],
    ids=["args", "vectorize", "names", "blocks"],
)
@pytest.mark.parametrize("record", [True, False])
def test_every_way_of_calling_gives_one_chain(options, record):
    assert_same(ran(**options, record=record), ran())


def test_a_pool_takes_a_function_that_runs_in_python():
    threads = set()

    def noting(x):
        threads.add(threading.get_ident())
        return normal(x)

    with ThreadPoolExecutor(2) as pool:
        assert_same(ran(function=noting, pool=pool, record=False), ran())
    assert threading.get_ident() not in threads


def test_a_move_of_the_users_own_calls_the_recording():
    class Reflected(moves.RedBlueMove):
        def get_proposal(self, s, c, random):
            return 2 * c[0][random.randint(len(c[0]), size=len(s))] - s, np.zeros(len(s))

    calls = []
    options = {"moves": [Reflected(), moves.StretchMove()]}
    assert_same(
        ran(function=lambda x: calls.append(1) or normal(x), **options),
        ran(record=False, **options),
    )
    assert len(calls) < 21 * 3


def test_a_function_that_cannot_be_recorded_says_why():
    sampler = ran(3, function=lambda x: normal(x) + 1e-9 * np.random.rand())
    assert not sampler.recorded
    assert "random" in sampler.recording_error.reason
    with pytest.raises(priory.RecordingError, match="random"):
        ran(3, function=lambda x: np.random.rand(), record=True)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_nan_stops_the_run_and_keeps_the_chain():
    sampler, start = started(lambda x: normal(x) + np.sqrt(x[0] + 2), record=True)
    with pytest.raises(ValueError, match="returned NaN at"):
        sampler.run_mcmc(start, 100_000)
    assert sampler.iteration > 0
    assert np.isfinite(sampler.get_log_prob()).all()


def test_data_that_change_between_runs_are_recorded_again():
    centre = MEAN.copy()
    sampler = ran(function=lambda x: normal(x - centre + MEAN))
    centre[2] += 30
    sampler.run_mcmc(sampler.get_chain()[-1], 1000)
    assert sampler.recorded
    assert sampler.get_chain(discard=500)[..., 2].mean() == pytest.approx(30.5, abs=1)


def test_a_bound_that_changes_between_runs_is_kept():
    limits = [9.0]
    sampler, start = started(lambda x: normal(x) if x[0] < limits[0] else -np.inf)
    sampler.run_mcmc(start, 5, store=False)
    limits[0] = 2.0
    sampler.run_mcmc(start, 300)
    assert 1.9 < sampler.get_chain()[..., 0].max() < 2


def test_a_function_that_folds_its_argument_moves_the_walker():
    def folding(x):
        x[2] = abs(x[2])
        return normal(x)

    assert ran(function=folding).get_chain()[..., 2].min() >= 0


def test_data_that_change_inside_the_generator_are_reported():
    data = {"centre": 0.0}
    sampler, start = started(lambda x: normal(x - data["centre"]))
    steps = sampler.sample(start, iterations=150)
    next(steps)
    data["centre"] = 1.0
    with pytest.warns(priory.PrioryWarning, match="data may have changed"):
        *_, last = steps
    np.testing.assert_allclose(last.log_prob, [normal(x - 1) for x in last.coords])


def test_ctrl_c_keeps_what_was_drawn():
    class Interrupting(emcee.EnsembleSampler):
        def _prepare_recording(self, state):
            super()._prepare_recording(state)
            threading.Timer(0.3, _thread.interrupt_main).start()

    np.random.seed(1)
    start = MEAN + 0.3 * SCALES * np.random.randn(21, 3)
    sampler = Interrupting(21, 3, normal)
    with pytest.raises(KeyboardInterrupt):
        sampler.run_mcmc(start, 100_000, thin_by=100)
    kept = sampler.iteration
    assert 0 < kept < 100_000
    sampler.__class__ = emcee.EnsembleSampler
    sampler.run_mcmc(None, 2, thin_by=100)
    np.testing.assert_array_equal(sampler.get_chain(), ran(kept + 2, {"thin_by": 100}).get_chain())


@pytest.mark.parametrize("ours_first", [True, False])
def test_a_saved_chain_resumes_in_the_other_library(tmp_path, ours_first):
    first, second = (emcee, pytest.importorskip("emcee"))[:: 1 if ours_first else -1]
    path = tmp_path / "chain.h5"
    ran(20, function=with_blobs, library=first, backend=first.backends.HDFBackend(path))
    resumed = second.EnsembleSampler(21, 3, with_blobs, backend=second.backends.HDFBackend(path))
    resumed.run_mcmc(None, 20)
    whole = ran(function=with_blobs)
    assert_same(resumed, whole)
    np.testing.assert_allclose(resumed.get_blobs(), whole.get_blobs(), 1e-7)


def test_a_file_that_cannot_be_read_is_not_overwritten(tmp_path):
    (path := tmp_path / "notes.h5").write_text("not HDF5")
    with pytest.raises(OSError, match="signature"):
        started(backend=emcee.backends.HDFBackend(path))
    assert path.read_text() == "not HDF5"


def test_arviz_and_corner_take_the_sampler():
    pytest.importorskip("emcee")  # which arviz imports for its version
    arviz, corner = pytest.importorskip("arviz"), pytest.importorskip("corner")
    sampler = ran(function=lambda x, y: (normal(x), x[0] * y[0]), args=[np.ones(2)])
    data = arviz.from_emcee(sampler, var_names=[*"abc"], blob_names=["first"])
    draws = data.posterior["b"].transpose("draw", "chain")  # ArviZ 0 and 1 order them differently
    np.testing.assert_array_equal(draws, sampler.get_chain()[..., 1])
    assert len(corner.corner(sampler.get_chain(flat=True)).axes) == 9


def test_a_complex_value_with_no_imaginary_part_is_real():
    assert_same(ran(function=lambda x: normal(x) + 0j), ran())


def test_the_autocorrelation_time_of_an_autoregression():
    chain = signal.lfilter(
        [1], [1, -0.8], np.random.default_rng(0).normal(size=(20_000, 8)), axis=0
    )
    assert emcee.autocorr.integrated_time(chain) == pytest.approx([1.8 / 0.2], rel=0.05)
    assert emcee.autocorr.function_1d(chain[:, 0])[:3] == pytest.approx([1, 0.8, 0.64], abs=0.02)
    with pytest.raises(emcee.autocorr.AutocorrError, match="run it for longer"):
        emcee.autocorr.integrated_time(chain[:100])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"nwalkers": 5}, RuntimeError, "too few"),
        ({"nwalkers": 3}, ValueError, "do not span"),
        ({"moves": moves.WalkMove(50)}, ValueError, "needs s from 2"),
        ({"moves": moves.GaussianMove([1, 1])}, ValueError, "for 2 parameters"),
        ({"moves": [(moves.DEMove(), -1)]}, ValueError, "weights"),
        ({"parameter_names": ["a", "a", "b"]}, ValueError, "name each of the 3"),
        ({"function": lambda x: None}, ValueError, "one real number"),
        ({"function": lambda x: 1j}, ValueError, "one real number"),
    ],
)
def test_bad_input_is_named(options, error, message):
    with pytest.raises(error, match=message):
        ran(2, **options)
