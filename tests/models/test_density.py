"""A user's own function: Python, numba and C, and what can go wrong in each."""

import ctypes
import os
import pickle
import traceback

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priory
from priory import reference
from tests.helpers import may_warn, python
from tests.inference.exact import Case, worst_error

DOUBLES = ctypes.POINTER(ctypes.c_double)
PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, DOUBLES, DOUBLES, DOUBLES)
CENTRE = np.array([1.0, -2.0])


def bell(x, centre):
    return -0.5 * ((x[0] - centre[0]) ** 2 + 4 * (x[1] - centre[1]) ** 2)


def bell_gradient(x, centre):
    return np.array([centre[0] - x[0], 4 * (centre[1] - x[1])])


def c_bell(ndim, x, out, centre):
    out[0] = -0.5 * ((x[0] - centre[0]) ** 2 + 4 * (x[1] - centre[1]) ** 2)
    return 0


def c_bell_gradient(ndim, x, out, centre):
    out[0], out[1] = centre[0] - x[0], 4 * (centre[1] - x[1])
    return 0


@pytest.fixture(scope="module")
def numba():
    return pytest.importorskip("numba")  # it has no wheel for Intel Macs


@pytest.fixture(scope="module", params=["python", "njit", "cfunc", "ctypes"])
def functions(request):
    if request.param == "python":
        return bell, bell_gradient
    if request.param == "ctypes":
        return PROTOTYPE(c_bell), PROTOTYPE(c_bell_gradient)
    numba = request.getfixturevalue("numba")
    if request.param == "njit":
        return numba.njit(bell), numba.njit(bell_gradient)
    cfunc = numba.cfunc("intc(uintp, CPointer(float64), CPointer(float64), CPointer(float64))")
    return cfunc(c_bell), cfunc(c_bell_gradient)


@pytest.mark.parametrize("with_gradient", [False, True])
def test_every_kind_of_function_works_everywhere(functions, with_gradient):
    gradient = functions[1] if with_gradient else None
    target = priory.Density(functions[0], 2, gradient, args=(CENTRE,))
    assert target._is_native == (functions[0] is not bell)
    assert_allclose(priory.find_map(target, rng=0).x, CENTRE, atol=1e-5)
    assert_allclose(priory.hessian(target, [0, 0]), -np.diag([1, 4]), atol=1e-5)
    assert priory.laplace(target, rng=0).log_evidence == pytest.approx(np.log(np.pi), abs=1e-5)
    plain = reference.Density(functions[0], 2, gradient, args=(CENTRE,))
    assert plain.log_density([0, 0]) == target.log_density([0, 0]) == -8.5
    sampler = priory.nuts if with_gradient else priory.metropolis
    expected = sampler(priory.Density(bell, 2, bell_gradient, args=(CENTRE,)), chains=2, rng=0)
    assert_allclose(sampler(target, chains=2, rng=0).draws[:, :3], expected.draws[:, :3], atol=0.01)


def test_a_numba_target_pickles(numba):
    target = priory.Density(numba.njit(bell), 2, args=(CENTRE,))
    assert target.log_density([0, 0]) == pickle.loads(pickle.dumps(target)).log_density([0, 0])


def test_numba_is_not_needed():
    script = "import sys, priory; priory.metropolis(lambda x: -x @ x, [0.]); print(*sys.modules)"
    loaded = set(python("-c", script).split())
    assert not loaded & {"numba", "scipy", "sklearn", "arviz_stats", "tqdm", "matplotlib"}


def test_names_and_blocks():
    trace = priory.metropolis(lambda x: -x @ x, np.zeros(5), names={"a": (), "b": (2, 2)}, rng=0)
    assert trace.names == ("a", "b[0, 0]", "b[0, 1]", "b[1, 0]", "b[1, 1]")
    assert (trace["a"].shape, trace["b"].shape) == ((4000,), (4000, 2, 2))
    assert_array_equal(trace["b"][:, 1, 0], trace.draws[:, :, 3].ravel())


@pytest.mark.parametrize("is_compiled", [False, True])
def test_nan_is_rejected_and_counted_with_one_warning(is_compiled, request):
    wrap = request.getfixturevalue("numba").njit if is_compiled else lambda function: function
    with pytest.warns(priory.NaNDensityWarning) as caught:
        trace = priory.metropolis(wrap(lambda x: np.log(x[0]) - x[0]), [1.0], rng=0)
    assert len(caught) == 1
    assert f"{trace.n_nan:,}" in str(caught[0].message)
    assert caught[0].filename == __file__
    assert trace.draws.min() > 0
    assert worst_error(trace.draws, Case(None, [stats.gamma(2)]), least_effective=500) < 4


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: np.inf if x[0] > 1 else -x @ x, r"\+inf"),
        (lambda x: -x * x, "one real number.*shape"),
        (lambda x: None, "one real number.*None"),
        (lambda x: "1.0", "one real number"),
        (lambda x: 1j, "one real number"),
        (lambda x: (0.0, -x), "one real number"),
    ],
)
@pytest.mark.parametrize("module", [priory, reference])
def test_a_value_that_is_no_density_is_an_error(module, function, message):
    with pytest.raises((TypeError, ValueError), match=message):
        module.metropolis(function, [0.0, 0.0], rng=0)


@pytest.mark.parametrize("record", [False, True])
def test_a_complex_value_with_no_imaginary_part_is_real(record):
    """From NumPy 2.5, `eigvals` is complex even for a symmetric matrix."""

    def log_density(x):
        return -np.sum(np.log(np.linalg.eigvals(np.eye(2) + np.outer(x, x))))

    function = log_density if record else lambda x: log_density(x) + 0j
    target = priory.Density(function, 2, record=record)
    assert target.log_density([1.0, 2.0]) == pytest.approx(-np.log(6))


@pytest.mark.parametrize(
    ("function", "gradient", "message"),
    [
        (lambda x: -np.inf, np.negative, "-inf everywhere.*initial="),
        (lambda x: np.nan, np.negative, "NaN everywhere"),
        (lambda x: -x @ x, lambda x: x * np.nan, "finite but its gradient.*NaN.*metropolis"),
        (lambda x: -x[0] if x[0] > 50 else -np.inf, np.negative, "finite at.*initial=.*bounds="),
        (lambda x: -x @ x, lambda x: [1.0, 2.0], "gradient function must return one"),
    ],
)
def test_no_usable_start_is_explained(function, gradient, message):
    with pytest.raises((TypeError, ValueError), match=message):
        priory.nuts(priory.Density(function, 1, gradient), rng=0)


@pytest.mark.parametrize("sampler", [priory.metropolis, priory.nuts])
@pytest.mark.long
def test_an_improper_density_is_reported(sampler):
    with pytest.raises((ValueError, priory.ConvergenceWarning), match="infinity|may not represent"):
        sampler(lambda x: 0.0, [0.0], gradient=np.zeros_like, draws=100, rng=0)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("sampler", [priory.metropolis, priory.nuts])
def test_the_users_exception_arrives_with_its_traceback(sampler, n_jobs):
    calls = []

    def fails_later(x):
        calls.append(x)
        if len(calls) == 50:
            raise ZeroDivisionError("call 50")
        return -x @ x

    with pytest.raises(ZeroDivisionError, match="call 50") as caught:
        sampler(fails_later, [0.0], gradient=lambda x: -2 * x, n_jobs=n_jobs, rng=0)
    assert traceback.extract_tb(caught.tb)[-1].name == "fails_later"


def test_a_numba_exception_arrives(numba):
    @numba.njit
    def fails_far_out(x):
        if x[0] > 2:
            raise KeyError("far out")
        return -0.5 * x[0] ** 2

    with pytest.raises(KeyError, match="far out"):
        priory.metropolis(fails_far_out, [0.0], rng=0)


@may_warn
@pytest.mark.parametrize("status", [1, -3])
def test_a_c_status_rejects_or_stops(status):
    @PROTOTYPE
    def half(ndim, x, out, data):
        out[0] = -(x[0] ** 2)
        return status if x[0] < 0 else 0

    if status > 0:
        assert priory.metropolis(half, [1.0], draws=100, rng=0).draws.min() >= 0
    else:
        with pytest.raises(RuntimeError, match="status -3"):
            priory.metropolis(half, [1.0], rng=0)


def test_a_c_function_of_another_signature_is_refused():
    with pytest.raises(TypeError, match="signature int f"):
        priory.Density(ctypes.CFUNCTYPE(ctypes.c_double, DOUBLES)(lambda x: 0.0), 1)


@pytest.mark.parametrize("sampler", [priory.metropolis, priory.nuts])
def test_a_function_may_change_or_keep_its_argument(sampler):
    kept, shared = [], np.zeros(2)

    def vandal(x):
        value = -x @ x
        x[:] = 1e9
        kept.append(x)
        return value

    def reusing(x):
        return np.multiply(-2, x, out=shared)

    harmed = sampler(vandal, [1.0, 1.0], gradient=reusing, rng=0)
    clean = sampler(lambda x: -x @ x, [1.0, 1.0], gradient=lambda x: -2 * x, rng=0)
    assert_array_equal(harmed.draws, clean.draws)
    assert np.all(np.array(kept) == 1e9)


def test_numba_functions_whose_arguments_cannot_be_frozen(numba):
    @numba.njit("f8(f8[:], f8[:])")
    def declared(x, centre):
        return -0.5 * ((x - centre) ** 2).sum()

    @numba.njit
    def with_scratch(x, scratch):
        scratch[:] = x - 3
        return -0.5 * (scratch**2).sum()

    @numba.njit
    def with_list(x, centres):
        return -0.5 * (x[0] - centres[0]) ** 2

    expected = priory.metropolis(lambda x: -0.5 * (x[0] - 3) ** 2, [0.0], rng=0).draws
    for function, argument in [
        (declared, np.full(1, 3.0)),
        (with_scratch, np.zeros(1)),
        (with_list, numba.typed.List([3.0])),
    ]:
        trace = priory.metropolis(function, [0.0], args=(argument,), n_jobs=2, rng=0)
        assert_allclose(trace.draws, expected, atol=1e-9)


def test_a_parallel_numba_function_is_never_entered_twice_at_once(numba):
    script = """
import numba, priory
@numba.njit(parallel=True, nogil=True)
def f(x):
    total = 0.0
    for i in numba.prange(100):
        total -= (x[0] - 3) ** 2 / 200
    return total
print(priory.metropolis(f, [0.0], n_jobs=4, rng=0).draws.mean())
"""
    printed = python("-c", script, env=os.environ | {"NUMBA_THREADING_LAYER": "workqueue"})
    assert float(printed) == pytest.approx(3, abs=0.1)
