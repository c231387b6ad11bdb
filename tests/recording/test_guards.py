"""What is refused, what is compared, and what the samplers do with a recording."""

import inspect
import itertools
import math
import pickle
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import integrate, special, stats

import priory
from priory import Density, RecordingError, reference

Y = np.random.default_rng(0).normal(1.5, 1.2, 50)
GENERATOR = np.random.default_rng(1)
TICKS = itertools.count()
INF = math.inf


def normal(theta, y=Y):
    if theta[1] <= 0:
        return -np.inf
    return np.sum(stats.norm(*theta).logpdf(y))


def with_a_solver(theta):
    path = integrate.odeint(lambda y, t: -y, theta[0], [0, 1])  # refused
    return -(path[-1, 0] ** 2) - theta[1] ** 2


def with_a_rare_function(theta):
    if theta[0] > 50:
        return special.airy(theta[0])[0]  # refused
    return -theta @ theta


def with_a_bare_except(theta):
    try:
        return np.fft.fft(theta).real[0]  # refused
    except:  # noqa: E722
        return 0.0


def with_noise(theta):
    return theta[0] + GENERATOR.normal()  # refused


def with_pythons_noise(theta):
    return theta[0] + random.random()  # refused


def with_a_draw(theta):
    return theta[0] + stats.norm(0, 1).rvs()  # refused


def with_a_count(theta):
    return sum(range(int(theta[0])))  # refused


def with_no_last_turn(theta):
    x = 1e300 * theta[0] ** 2
    while x > 1:  # refused
        x = x / 1.1
    return x


def with_a_million_steps(theta):
    total = 0.0
    for _ in range(1_000_000):
        total = total * theta[0] + 1.0  # refused
    return total


def with_thousands_of_branches(theta):
    total = 0.0
    for x in range(5000):
        total += theta[1] if theta[0] * x > theta[1] else x  # refused
    return total


def with_numpys_warnings(theta):
    try:
        return np.log(theta[0])
    except FloatingPointError:  # refused
        return -1000.0


def with_a_mistake(theta):
    return theta[0].lenght  # refused


REFUSED = {
    with_a_solver: "scipy.integrate.odeint",
    with_a_rare_function: "airy",
    with_a_bare_except: "numpy.fft.fft",
    with_noise: "random",
    with_pythons_noise: "random",
    with_a_draw: "random",
    with_a_count: "a count",
    with_no_last_turn: "more than 1,000 branches",
    with_a_million_steps: "more than 100,000 operations",
    with_thousands_of_branches: "more than 1,000 branches",
    with_numpys_warnings: "catches FloatingPointError",
    with_a_mistake: "AttributeError",
}


@pytest.mark.parametrize("function", REFUSED, ids=lambda function: function.__name__)
def test_a_refusal_names_the_file_the_line_and_the_reason(function):
    lines, first = inspect.getsourcelines(function)
    line = first + next(i for i, text in enumerate(lines) if "# refused" in text)
    with pytest.raises(RecordingError, match=REFUSED[function]) as caught:
        Density(function, 2, record=True)
    assert f"{__file__}, line {line}" in str(pickle.loads(pickle.dumps(caught.value)))


@pytest.mark.parametrize("source", [lambda: next(TICKS), time.perf_counter_ns])
def test_a_function_that_changes_is_caught_by_comparing(source):
    with pytest.raises(RecordingError, match="changes as it is called"):
        Density(lambda theta: -theta @ theta + source() % 1_000_003, 2, record=True)


def test_a_function_that_uses_up_its_data_is_refused_before_it_does():
    def shifting(theta, y):
        y -= theta[0]
        return -y @ y

    y = Y.copy()
    with pytest.raises(RecordingError, match="changes an array that it reads"):
        Density(shifting, 1, args=(y,), record=True)
    np.testing.assert_array_equal(y, Y)


@pytest.mark.parametrize("run", [priory.sample, priory.metropolis, priory.find_map, priory.laplace])
def test_data_that_have_changed_are_caught_before_a_run(run):
    y = Y.copy()
    target = Density(normal, 2, args=(y,), record=True)
    y[7] += 0.01
    with pytest.raises(RecordingError, match="data may have changed"):
        run(target)


def test_a_change_that_shows_at_no_compared_point_is_caught():
    limits = {"high": 50.0}
    target = Density(lambda x: -x @ x if x[0] < limits["high"] else -INF, 1, record=True)
    limits["other"] = 1
    priory.find_map(target, [1.0])
    limits["high"] = 40.0
    with pytest.raises(RecordingError, match="data may have changed"):
        priory.find_map(target, [1.0])


class Fickle:
    """A function that differs from its recording once it has been called a few times."""

    def __init__(self):
        self.calls = 0

    def __call__(self, theta):
        self.calls += 1
        return -0.5 * (theta[0] - 5 * (self.calls > 6)) ** 2


def test_a_difference_after_a_run_is_an_error_or_a_second_run_in_python():
    with pytest.raises(RecordingError, match="data may have changed"):
        priory.nuts(Fickle(), [0.0], rng=0)
    trace = priory.sample(Fickle(), [0.0], rng=0)
    assert "ran in Python" in trace.method
    assert trace.draws.mean() == pytest.approx(5, abs=0.2)


@pytest.mark.parametrize("result", [lambda x: x, lambda x: "high", lambda x: -np.inf])
def test_the_result_must_be_one_number(result):
    with pytest.raises(RecordingError, match="one real number|never returns a finite"):
        Density(result, 2, record=True)


def test_infinity_is_reported():
    target = Density(lambda x: np.inf if x[0] > 100 else -(x[0] ** 2), 1, record=True)
    with pytest.warns(priory.NaNDensityWarning):
        assert target.log_density([101.0]) == -INF


def test_what_underflows_in_numpy_does_so_in_the_recording():
    target = Density(lambda x: np.log(np.exp(-(x[0] ** 2))), 1, record=True)
    assert (target.log_density([3.0]), target.log_density([30.0])) == (pytest.approx(-9), -INF)


def halved(x):
    value = x[0]
    for _ in range(2000):
        if value < 1:
            break
        value /= 2
    return value if np.isfinite(value) else -INF


def narrow(x):
    area = integrate.quad(lambda z: np.exp(-((x[0] * z) ** 2)), -1, 1)[0]
    return np.log(area) if area > 0 else -INF


@pytest.mark.parametrize(("function", "far"), [(halved, 1e100), (narrow, 300.0)])
def test_where_a_fixed_number_of_steps_falls_short_the_function_is_asked(function, far):
    target = Density(function, 1, record=True)
    assert target.log_density([far]) == function([far])
    slope = (function([far * 1.0001]) - function([far / 1.0001])) / (2e-4 * far)
    assert target.gradient([far]) == pytest.approx([slope], 1e-3, 0)
    with pytest.warns(priory.NaNDensityWarning):
        pickle.loads(pickle.dumps(target)).log_density([far])


def box(theta):
    return 0 if 0 < theta[0] < 1 and theta[1] >= -2 else -INF


@pytest.mark.parametrize(
    ("function", "lower", "upper"),
    [
        (box, [0, -2], [1, INF]),
        (lambda t: box(t) if np.isinf(box(t)) else box(t) - t[1], [0, -2], [1, INF]),
        (lambda t: -1e10 if np.any(t > [1, 2]) or abs(t[0] - 1) > 3 else t[0], [-2, -INF], [1, 2]),
        (lambda t: t[0] if np.all((t > -1) & (t < 1)) else -INF, [-1, -1], [1, 1]),
        (lambda t: stats.uniform(2, 3).logpdf(t[0]) + stats.expon.logpdf(t[1]), [2, 0], [5, INF]),
        (lambda t: np.log(stats.beta.pdf(t[0], 2, 2)) - np.log(t[1]), [0, 0], [1, INF]),
        (lambda t: -t @ t if t[0] > 0 or t[1] > 0 else -INF, [-INF] * 2, [INF] * 2),
        (lambda t: -t @ t if t[0] < t[1] else -INF, [-INF] * 2, [INF] * 2),
        (lambda t: -t @ t if t[0] > 0 else -5.0, [-INF] * 2, [INF] * 2),
        (lambda t: -t @ t if -1e9 < t[0] < 1e9 else -INF, [-INF] * 2, [INF] * 2),
    ],
)
def test_constant_bounds_are_found_and_no_others(function, lower, upper):
    bounds = Density(function, 2, record=True)._bounds
    assert (list(bounds.lower), list(bounds.upper)) == (lower, upper)


def test_the_function_is_not_called_outside_declared_bounds_or_the_prior():
    seen = []

    def noting(x):
        seen.append(float(x[0]))
        return -x[0]

    assert Density(noting, 1, bounds=[(2, 3)], record=True).log_density([1.0]) == -INF
    priory.smc(noting, [stats.uniform(2, 1)], draws=500, rng=0)
    assert 2 <= min(seen) < max(seen) <= 3


def test_a_recording_pickles_without_its_function():
    target = Density(lambda theta: normal(theta), 2, record=True)
    copy = pickle.loads(pickle.dumps(target))
    assert copy.log_density([1, 2]) == target.log_density([1, 2])
    assert priory.find_map(copy).x == pytest.approx([Y.mean(), Y.std()], 1e-5)


def test_threads_record_at_once_and_change_nothing():
    modules = (sys.modules[__name__], np, math, stats)
    before, data = [vars(module).copy() for module in modules], Y.copy()

    def recorded(shift):
        return Density(lambda theta: normal(theta, Y + math.sqrt(shift)), 2, record=True)

    with ThreadPoolExecutor(8) as pool:
        targets = list(pool.map(recorded, range(24)))
    for shift, target in enumerate(targets):
        assert target.log_density([1, 2]) == pytest.approx(normal([1, 2], Y + shift**0.5), 1e-12)
    for module, names in zip(modules, before, strict=True):
        assert all(vars(module)[name] is value for name, value in names.items())
    np.testing.assert_array_equal(Y, data)


def test_the_reference_runs_the_same_recording():
    ours, twin = (each.Density(normal, 2, record=True) for each in (priory, reference))
    for a, b in zip(ours.value_and_gradient([1, 2]), twin.value_and_gradient([1, 2]), strict=True):
        np.testing.assert_allclose(a, b, 1e-12)


# The samplers


def half_normal(x):
    return -0.5 * x[0] ** 2 if x[0] >= 0 else -INF


@pytest.mark.parametrize("run", [priory.sample, priory.nuts])
def test_a_start_on_a_bound_works_and_the_trace_resumes(run, tmp_path):
    run(half_normal, [0.0], rng=0).save(tmp_path / "trace")
    trace = priory.resume(priory.load(tmp_path / "trace"), half_normal, 1000)
    assert trace.method.endswith("the function was recorded")
    assert not trace.stats["diverging"].any()
    assert trace.draws.mean() == pytest.approx(math.sqrt(2 / math.pi), abs=0.04)


def test_sample_goes_on_in_python_and_says_why():
    trace = priory.sample(with_a_rare_function, [0.0], draws=500, rng=0)
    assert "the function ran in Python" in trace.method
    assert "airy" in trace.method
    assert trace.draws.std() == pytest.approx(0.5**0.5, 0.1)
    for run, options in [(priory.sample, {"record": True}), (priory.nuts, {})]:
        with pytest.raises(RecordingError, match="airy"):
            run(with_a_rare_function, [0.0], **options)


@pytest.mark.parametrize(
    "run",
    [
        lambda f: priory.sample(f, [1.0], draws=300, record=False, rng=0),
        lambda f: priory.smc(f, [stats.norm()], draws=500, record=False, rng=0),
        lambda f: priory.metropolis(f, [1.0], draws=300, rng=0),
    ],
)
def test_what_is_not_asked_to_record_calls_the_function(run):
    calls = []
    trace = run(lambda x: calls.append(1) or -0.5 * x @ x)
    assert "recorded" not in trace.method
    assert len(calls) > trace.draws.size


def test_smc_records_and_finds_the_evidence():
    trace = priory.smc(lambda x: stats.norm.logpdf(1.0, x[0]), [stats.norm()], rng=0)
    assert trace.method.endswith("the function was recorded")
    assert trace.log_evidence == pytest.approx(stats.norm(0, 2**0.5).logpdf(1), abs=0.03)


def test_a_resumed_smc_is_compared_with_its_function_at_its_draws():
    seen = []

    class Noting:
        def __call__(self, x):
            if isinstance(x[0], float):
                seen.append(x[0])
            return -0.5 * x[0] ** 2

    first = priory.smc(Noting(), [stats.norm()], draws=500, record=True, rng=0)
    resumed = priory.resume(first, Noting(), draws=2000)
    new_draws = np.setdiff1d(resumed.draws, first.draws)
    assert np.isin([x for x in seen if type(x) is np.float64], new_draws).any()


def two_modes(x):
    return np.logaddexp(np.log(0.8) - 2 * (x[0] - 6) ** 2, np.log(0.2) - 2 * (x[0] + 6) ** 2)


@pytest.mark.parametrize(
    ("function", "initial", "share"),
    [
        (lambda x: -0.5 * x[0] ** 2 + (np.log(4) if x[0] > 0 else 0), [0.5], 0.8),
        (lambda x: -0.5 * x @ x if x[0] > x[1] else -INF, [1.0, 0.0], 0.75),
        (two_modes, [[-6.0], [-6.0], [6.0], [6.0]], 0.8),
    ],
    ids=["a jump", "a wall", "two modes"],
)
def test_sample_leaves_nuts_where_a_gradient_misleads(function, initial, share):
    trace = priory.sample(function, initial, rng=0)
    assert "NUTS" not in trace.method
    assert "recorded" in trace.method
    assert np.mean(trace.draws[..., 0] > 0) == pytest.approx(share, abs=0.04)
