"""Expressions in compiled models: against NumPy, against differences, and where they are hard."""

import operator
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import priory
import priory.pymc as pm
from priory._graph.interpret import interpret_draws
from priory._graph.node import Operation
from tests.helpers import may_warn


def check(function, *arrays, plain=None):
    """Compare a function of variables with the same of arrays, in the kernel and in a trace."""
    expected = (plain or function)(*arrays)
    weights = np.random.default_rng(0).normal(size=np.shape(expected))
    with pm.Model() as model:
        result = function(*(pm.Flat(f"v{i}", shape=np.shape(a)) for i, a in enumerate(arrays)))
        pm.Potential("total", weights * result)
    assert result.shape == np.shape(expected)
    x, target = np.concatenate([np.ravel(a) for a in arrays]), model.target()
    assert target.log_density(x) == pytest.approx(np.sum(weights * expected), rel=1e-10, abs=1e-12)
    draws = {f"v{i}": np.array([a]) for i, a in enumerate(arrays)}
    assert_allclose(interpret_draws([result.node], draws, 1)[0][0], expected, 1e-10, 1e-13)
    steps = 1e-6 * np.eye(len(x))
    numeric = [(target.log_density(x + h) - target.log_density(x - h)) / 2e-6 for h in steps]
    assert_allclose(
        target.gradient(x), numeric, rtol=1e-5, atol=1e-6 * (1 + np.abs(expected).max())
    )


RNG = np.random.default_rng(0)
A, B, ROW = RNG.uniform(0.1, 0.9, (3, 5)), RNG.uniform(0.1, 0.9, (5, 2)), RNG.uniform(0.1, 0.9, 5)
NAMES = "exp log log1p expm1 sqrt sin cos tan tanh sinh cosh arctan arcsin arccos log2 log10 abs"
UFUNCS = [getattr(np, name) for name in f"{NAMES} square negative floor ceil sign".split()]
UFUNCS += [special.erf, special.erfc, special.gammaln, special.expit, special.logit]
SHAPED = [
    lambda a: a[1],
    lambda a: a[-1, 2],
    lambda a: a[::-1, 1:4],
    lambda a: a[[0, 0, 2, -1]],
    lambda a: a[np.array([[0], [2]]), pd.Series([4, 4, 1])][..., None],
    lambda a: a[:, ROW > 0.5].T.reshape(-1),
    lambda a: a.sum() + a.sum(axis=0) * a.mean(axis=1, keepdims=True),
    lambda a: a @ B,
    lambda a: B.T @ a.T,
    lambda a: A @ a[0] + a @ ROW,
    lambda a: ROW @ a[0] + np.dot(a[1], a[2]),
    lambda a: a @ a.T @ a[:, 0],
    lambda a: np.concatenate([a, A, a[:1]]),
    lambda a: np.stack([a[0, 0], a[1, 1], 2.0]),
    lambda a: np.where(a > 0.5, np.log(np.abs(a - 0.5)), a**2),
    lambda a: np.maximum(a, ROW) * np.minimum(0.5, a) + np.clip(a, 0.3, 0.6),
    lambda a: np.max(a, axis=1) + np.prod(a, axis=1) + np.min(a),
    lambda a: np.cumsum(a, axis=1) + np.cumsum(a)[-1],
    lambda a: np.logaddexp(a, -30 * a[0]) + 2**a + a**-1.5 + a**a,
    lambda a: ((a > 0.3) & (a <= 0.7) | ~(a < 0.8)) * a,
]


@pytest.mark.parametrize("function", UFUNCS + SHAPED)
def test_an_operation_and_its_gradient(function, instruction_set):
    check(function, A)


@pytest.mark.parametrize(
    ("function", "plain"),
    [
        (pm.math.softplus, lambda a: np.logaddexp(0, a)),
        (pm.math.invprobit, stats.norm.cdf),
        (pm.math.sigmoid, special.expit),
        (lambda a: pm.math.softmax(a, axis=1), lambda a: special.softmax(a, axis=1)),
        (lambda a: pm.math.logsumexp(a, axis=0), lambda a: special.logsumexp(a, 0)),
    ],
)
@pytest.mark.parametrize("size", [3, 2000])
def test_functions_far_into_their_tails(function, plain, size):
    check(function, size * (A - 0.5), plain=plain)


def test_pandas_on_either_side():
    column, frame = pd.Series(ROW, index=list("edcba")), pd.DataFrame(A)
    check(lambda v: column * v - v / column, ROW[::-1], plain=lambda v: ROW * v - v / ROW)
    check(lambda v: v[0] + frame @ v + v @ frame.T, ROW, plain=lambda v: v[0] + 2 * A @ v)


def test_an_untaken_branch_cannot_spoil_the_gradient():
    with np.errstate(invalid="ignore"):
        check(lambda a: np.where(a > 0.5, np.sqrt(a - 0.5), a), A)


@pytest.mark.parametrize("seed", range(20))
def test_random_graphs(seed, instruction_set):
    full = np.random.default_rng(seed).integers(1, [4, 5, 12])
    unary = [np.tanh, np.sin, special.expit, np.square, lambda a: np.log(1.5 + np.cos(a))]
    binary = [operator.add, operator.sub, operator.mul, lambda a, b: a / (1 + b * b), np.logaddexp]

    def array(rng):
        return rng.normal(size=np.where(rng.random(3) < 0.6, full, 1)[rng.integers(4) :])

    def graph(*nodes):
        rng, nodes = np.random.default_rng(seed), list(nodes)
        for _ in range(12):
            a, b = (nodes[k] for k in rng.integers(len(nodes), size=2))
            b = array(rng) if rng.random() < 0.2 else b
            new = rng.choice(unary)(rng.choice(binary)(a, b))
            if new.ndim and rng.random() < 0.4:
                shuffled = new[..., rng.integers(new.shape[-1], size=new.shape[-1])]
                new = shuffled.mean(int(rng.integers(new.ndim)), keepdims=True)
            nodes.append(new)
        return sum(nodes)

    rng = np.random.default_rng(1000 + seed)
    check(graph, *(array(rng) for _ in range(3)))


def test_a_sum_of_ten_thousand_terms():
    with pm.Model() as model:
        x, total = pm.Flat("x"), 0
        for i in range(10_000):
            total = total + (x - i) ** 2
        pm.Potential("total", -total)
    target = pickle.loads(pickle.dumps(model.target()))
    assert target.gradient([0.0]) == pytest.approx(2 * sum(range(10_000)), rel=1e-13)


REAL, COUNTS = [-2.0, 0.3, 7.0], [0, 1, 7]


def test_a_log_rate_is_fused(instruction_set):
    with pm.Model() as model:
        pm.Poisson("y", pm.Deterministic("rate", np.exp(pm.Flat("x", shape=3))), observed=COUNTS)
    expected = stats.poisson.logpmf(COUNTS, np.exp(REAL)).sum(), COUNTS - np.exp(REAL)
    assert_allclose(np.hstack(model.target().value_and_gradient(REAL)), np.hstack(expected))


def test_an_index_may_depend_on_the_unknowns():
    check(lambda a: a[(a[:, 0] * 3).astype(int), a.argmax(axis=1) - 5] * a[0, :3], A)


def test_a_mask_selects_and_follows_the_data():
    with pm.Model():
        v, x = pm.Data("v", [10, 20, 30, 40]), pm.Data("x", [-1, 2, -3, 4])
        by_test, by_data = v[x > 0], v[pm.Data("mask", [False, True, False, True])]
        assert by_test.eval().tolist() == by_data.eval().tolist() == [20, 40]
        pm.set_data({"x": [1, 2, 3, -4], "mask": [1, 1, 1, 0]})
        assert by_test.eval().tolist() == by_data.eval().tolist() == [10, 20, 30]


def test_set_data_reaches_lengths():
    with pm.Model() as model:
        x = pm.Data("x", np.ones(4))
        mean = x.sum() / x.shape[0]
        pm.Normal("z", mean + pm.math.zeros(x.shape[0]).sum(), shape=x.shape[0] - 1)
        pm.set_data({"x": np.ones(8)})
    assert mean.eval() == 1
    assert model.target().log_density(np.ones(7)) == pytest.approx(7 * stats.norm.logpdf(0))


def test_logsumexp_drops_its_axis():
    rows, choice = np.arange(3), np.array([4, 0, 2])
    check(
        lambda u: u[rows, choice] - pm.math.logsumexp(u, axis=1),
        A,
        plain=lambda u: special.log_softmax(u, axis=1)[rows, choice],
    )


def test_integers_and_booleans_have_numpys_operators():
    with pm.Model():
        n, flags = pm.Data("n", [6, 1]), pm.Data("flags", [True, False])
    assert_array_equal([(n & 3).eval(), (~n).eval()], [[2, 1], [-7, -2]])
    assert_array_equal((flags + flags).eval(), [True, False], strict=True)


@pytest.mark.parametrize(
    "probability",
    [
        lambda eta: 1 / (1 + np.exp(-eta[:1])),
        lambda eta: pm.math.sigmoid(eta)[[0]],
        lambda eta: pm.math.invlogit(eta)[[1, 0, 0]][1:2],
    ],
)
def test_a_probability_keeps_its_tail(probability):
    with pm.Model() as model:
        pm.Bernoulli("y", probability(pm.Flat("eta", shape=2)), observed=[0])
    assert_allclose(np.hstack(model.target().value_and_gradient([40, 0])), [-40, -1, 0])


def test_a_dose_of_zero_adds_nothing_to_the_gradient():
    gradients = []
    for dose in ([0.0, 1.0, 3.0], [1.0, 3.0]):
        with pm.Model() as model:
            effect = (np.array(dose) / pm.HalfFlat("k")) ** pm.HalfFlat("h")
            pm.Normal("y", effect / (1 + effect), observed=np.full(len(dose), 0.4))
        gradients.append(model.target().gradient([2, 0.7]))
    assert_allclose(*gradients)


@pytest.mark.parametrize(
    ("observe", "expected"),
    [
        (lambda b: pm.Gamma("y", 1, b, observed=0), np.log(3)),
        (lambda b: pm.Beta("y", 1, b, observed=0), np.log(3)),
        (lambda b: pm.Beta("y", b, 1, observed=1), np.log(3)),
        (lambda b: pm.NegativeBinomial("y", 0, b, observed=0), 0),
        (lambda b: pm.NegativeBinomial("y", b * np.zeros(2), 2, observed=[0, 0]), 0),
    ],
)
def test_a_density_is_finite_at_the_end_of_its_support(observe, expected):
    with pm.Model() as model:
        observe(pm.HalfFlat("b"))
    assert model.target().log_density([3]) == pytest.approx(expected, abs=1e-12)
    assert priory.check_gradient(model.target(), [3]) < 1e-5


@may_warn
def test_a_beta_mirrors_its_opposite():
    evaluators = []
    for alpha, beta in ((3, 0.1), (0.1, 3)):
        with pm.Model() as model:
            pm.Beta("p", alpha, beta)
        evaluators.append(model.target()._free_evaluator())
        assert not pm.sample(model=model, random_seed=0).trace.stats["diverging"].any()
    for u in np.array([[-600.0], [-2.0], [40.0], [600.0]]):
        value, slope = evaluators[0].value_and_gradient(u)
        assert_allclose(np.hstack(evaluators[1].value_and_gradient(-u)), [value, -slope[0]])
    assert evaluators[0].log_density(np.array([701.0])) == -np.inf


@pytest.mark.parametrize("is_named", [True, False])
def test_a_chain_is_built_and_simulated_in_linear_work(is_named, monkeypatch):
    def counted(method):
        return lambda *arguments: calls.append(None) or method(*arguments)

    for name in ("make", "evaluate"):
        monkeypatch.setattr(Operation, name, counted(getattr(Operation, name)))
    work = []
    for length in (100, 1000):
        calls = []
        with pm.Model():
            level = pm.Normal("start")
            for t in range(length):
                y = pm.Normal(f"y{t}", level, 1, observed=0.1 * t)
                level = y if is_named else 0.5 * (level + y)
            draws = pm.sample_prior_predictive(200, random_seed=0)[f"y{length - 1}"]
        work.append(len(calls))
    assert work[1] < 11 * work[0]
    assert draws.std() == pytest.approx(np.sqrt(1000 if is_named else 250), rel=0.2)


def test_too_many_parameters_are_refused_at_once():
    tracemalloc.start()
    with pm.Model(), pytest.raises(ValueError, match="'w'.*90,000,000.*limit is 10,000,000"):
        pm.Normal("w", shape=(9000, 10_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


def test_a_model_pickles_with_its_data():
    with pm.Model() as model:
        level = x = pm.Data("x", ROW)
        for t in range(300):
            level = level * 0.9 + (pm.Normal(f"shock{t}") if t % 100 == 0 else 1)
        pm.Normal("y", level, x.shape[0], observed=x)
    copied = pickle.loads(pickle.dumps(model))
    for each in (model, copied):
        pm.set_data({"x": [1, 2]}, each)
    assert copied.target().log_density([1, 2, 3]) == model.target().log_density([1, 2, 3])


def test_data_and_starts_take_what_was_computed_from_a_length():
    with pm.Model(coords={"group": "ab"}) as model:
        x = pm.Data("x", np.ones(4))
        n = x.shape[0]
        pm.set_data({"x": np.arange(n) / n})
        assert_allclose(x.dot(other=pm.Data("w", pm.math.ones(n))).eval(), 1.5)
        pm.Normal("z", shape=n, initval=pm.math.ones(n) / n)
        assert pm.Normal("a", dims="group").dims == "group"
        assert_allclose(model._start()[:4], 0.25)
        model.coords["group"] = ("a", "b", "c")
        assert pm.Normal("b", dims="group").shape == (3,)


def test_a_variable_that_new_data_resize_is_drawn_again():
    with pm.Model(coords={"group": "abc"}):
        group = pm.Data("group", [0, 1, 2])
        level = pm.Normal("level", 50, 1)
        effect = pm.Normal("effect", level, 1, dims="group")
        pm.Normal("y", effect[group], 0.1, observed=[49, 50, 51])
        trace = pm.sample(random_seed=0, progressbar=False)
        pm.set_data({"group": [0, 1, 1]}, coords={"group": "de"})
        with pytest.warns(priory.PrioryWarning, match="'effect' no longer fit"):
            new = pm.sample_posterior_predictive(trace, var_names=["effect"], random_seed=0)
    noise = new["effect"] - trace["level"][:, None]
    assert noise.shape == (4000, 2)
    assert_allclose([noise.mean(), noise.std()], [0, 1], atol=4 / np.sqrt(noise.size))


def test_simulated_names_share_no_memory():
    with pm.Model():
        pm.Deterministic("same", pm.Normal("a"))
        drawn = pm.sample_prior_predictive(3)
    assert not np.shares_memory(drawn["a"], drawn["same"])


def test_a_subclass_cannot_define_a_density_that_would_be_ignored():
    with pytest.raises(pm.UnsupportedError, match=r"Tilted\.log_density"):
        type("Tilted", (pm.Normal,), {"log_density": lambda self, x, mu, sigma: [-x]})


def test_the_signs_of_a_cholesky_factor_do_not_matter():
    factor = np.array([[2.0, 0], [1, -3]])
    with pm.Model() as model:
        pm.MvNormal("y", chol=factor * pm.Flat("s"), observed=[1, 2])
    expected = stats.multivariate_normal(cov=factor @ factor.T).logpdf([1, 2])
    assert_allclose([model.target().log_density([s]) for s in (1, -1)], expected)
