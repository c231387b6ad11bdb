"""Multivariate distributions, time series and transforms, beside real PyMC's."""

import inspect
import warnings

import numpy as np
import pytest
from scipy import stats

import priory.pymc as ours
from tests.pymc.against_pymc import compare, compare_signature, is_pymc_5, real_pymc

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore:a time series has no init_dist")]

RNG = np.random.default_rng(0)
ROOT = np.array([[1.2, 0, 0], [0.5, 0.8, 0], [-0.3, 0.4, 1.5]])
ROOTS = np.array([ROOT, ROOT * [0.5, 2, 1]])
SMALL_ROOT = np.array([[0.9, 0], [-0.6, 1.1]])
MEAN = np.array([0.5, -1.0, 2.0])
SHARES = np.array([0.2, 0.3, 0.5])
NEIGHBOURS = np.array([[0, 1, 0, 1], [1, 0, 1, 1], [0, 1, 0, 0], [1, 1, 0, 0]])
LOWER = np.tri(3)


def points(*shape):
    """Return an ordinary point, and one in the tails."""
    return [RNG.normal(size=shape), 300 * RNG.normal(size=shape)]


def gram(root):
    return root @ root.swapaxes(-1, -2)


def matrix_of(kind, root):
    if kind == "upper":
        return {"chol": (root * LOWER).swapaxes(-1, -2), "lower": False}
    return {kind: root * LOWER if kind == "chol" else gram(root)}


def check(build, parameters, values, skip=(), **options):
    compare(build, parameters, values, skip=("logcdf", "icdf", *skip), **options)


def parameters_of(function):
    found = inspect.signature(function).parameters.values()
    return [x for x in found if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)]


def test_signatures():
    pymc = real_pymc()
    for module in ("multivariate", "timeseries"):
        names = set(getattr(pymc.distributions, module).__all__)
        assert names == set(getattr(ours.distributions, module).__all__)
        for name in names - {"WishartBartlett", "LKJCorr", "LKJCholeskyCov", "Wishart"}:
            compare_signature(name)
    compare_signature("Wishart", differing=("V",) if is_pymc_5() else ())
    compare_signature("LKJCorr", differing=("return_matrix",))
    assert set(pymc.distributions.transforms.__all__) <= set(ours.distributions.transforms.__all__)

    pairs = [
        (pymc.WishartBartlett, ours.WishartBartlett),
        (pymc.LKJCholeskyCov.__new__, ours.LKJCholeskyCov.__new__),
        (pymc.LKJCholeskyCov.dist, ours.LKJCholeskyCov.dist),
        (pymc.distributions.transforms.Interval, ours.distributions.transforms.Interval),
        (pymc.distributions.transforms.Ordered, ours.distributions.transforms.Ordered),
        (
            pymc.distributions.multivariate._OrderedMultinomial.dist,
            ours.OrderedMultinomial.distribution_from,
        ),
    ]
    for name in ("GaussianRandomWalk", "MvGaussianRandomWalk", "MvStudentTRandomWalk"):
        pairs.append((getattr(pymc, name).get_dists, getattr(ours, name).distribution_from))
    for pair in pairs:
        wanted, found = ([(x.name, x.kind, x.default) for x in parameters_of(f)] for f in pair)
        assert found[: len(wanted)] == wanted


@pytest.mark.parametrize("kind", ["cov", "tau", "chol", "upper"])
def test_mv_normal(kind):
    sets = [{"mu": MEAN, "root": ROOT}]
    if kind == "cov":
        sets.append({"mu": 0.5, "root": ROOTS})
    check(
        lambda pm, mu, root: pm.MvNormal.dist(mu, **matrix_of(kind, root)),
        sets,
        points(2, 3),
        invalid=[{"mu": MEAN, "root": ROOT * [[1], [0], [1]]}] if kind == "cov" else [],
    )


@pytest.mark.parametrize("kind", ["scale", "tau", "upper"])
def test_mv_student_t(kind):
    nu, root = (np.array([0.5, 40]), ROOTS) if kind == "scale" else (3.0, ROOT)
    check(
        lambda pm, nu, mu, root: pm.MvStudentT.dist(nu, mu=mu, **matrix_of(kind, root)),
        [{"nu": nu, "mu": MEAN, "root": root}],
        points(2, 3),
        invalid=[{"nu": -nu, "mu": MEAN, "root": root}],
    )


def test_dirichlet():
    check(
        lambda pm, a: pm.Dirichlet.dist(a, size=(3, 2)),
        [{"a": np.array([[0.3, 2, 5], [1e-3, 400, 3]])}],
        [SHARES, np.array([1e-200, 0.25, 0.75])],
        edges=[[0, 0.5, 0.5], [-0.1, 0.6, 0.5]],
        invalid=[{"a": np.array([[0.3, 2, 5], [1, -1, 3]])}],
    )


def test_stick_breaking_weights():
    check(
        lambda pm, alpha: pm.StickBreakingWeights.dist(alpha, 2),
        [{"alpha": np.array([0.4, 7.0])}],
        [SHARES, np.array([0.25, 0.75, 1e-200])],
        edges=[[0, 0.5, 0.5], [0.2, 0.2, 0.2]],
        invalid=[{"alpha": np.array([-1.0, 1.0])}],
    )


COUNTS = {"values": [np.array([1, 2, 4]), np.array([7, 0, 0])], "edges": [[1, 1, 1], [-1, 4, 4]]}


def test_multinomial():
    check(
        lambda pm, p: pm.Multinomial.dist(np.array([7, 7]), p),
        [{"p": SHARES}, {"p": np.array([1e-200, 0.25, 0.75])}, {"p": np.array([1.0, 0, 0])}],
        invalid=[{"p": 2 * SHARES}, {"p": np.array([-0.5, 1, 0.5])}],
        **COUNTS,
    )


def test_dirichlet_multinomial():
    check(
        lambda pm, a: pm.DirichletMultinomial.dist(7, a),
        [{"a": np.array([[0.3, 2, 5], [1e-4, 400, 3]])}],
        invalid=[{"a": np.array([[0.3, 2, 5], [1, -1, 3]])}],
        **COUNTS,
    )


def test_ordered_multinomial():
    check(
        lambda pm, eta, cutpoints: pm.OrderedMultinomial.dist(eta, cutpoints, 7),
        [{"eta": np.array([-3.0, 0.4]), "cutpoints": np.array([-1.0, 0.7])}],
        invalid=[{"eta": np.zeros(2), "cutpoints": np.array([1.0, 0.7])}],
        **COUNTS,
    )


@pytest.mark.parametrize(
    ("sigma", "options"),
    [
        (1.5, {"shape": (2, 3, 4)}),
        (np.array([[[0.5]], [[2.0]]]), {"support_shape": (3, 4), "n_zerosum_axes": 2}),
    ],
)
def test_zero_sum_normal(sigma, options):
    values = [x - x.mean(-1, keepdims=True) for x in points(2, 3, 4)]
    values = [x - x.mean(-2, keepdims=True) for x in values]
    check(lambda pm, sigma: pm.ZeroSumNormal.dist(sigma, **options), [{"sigma": sigma}], values)


@pytest.mark.parametrize("kind", ["cov", "chol"])
def test_matrix_normal(kind):
    def build(pm, mu, rows, columns):
        if kind == "cov":
            return pm.MatrixNormal.dist(mu, rowcov=gram(rows), colcov=gram(columns))
        return pm.MatrixNormal.dist(mu, rowchol=rows * LOWER, colchol=columns * np.tri(2))

    check(build, [{"mu": MEAN[:2], "rows": ROOT, "columns": SMALL_ROOT}], points(3, 2))


@pytest.mark.parametrize(("kind", "noise"), [("covs", 0.0), ("chols", 0.7), ("evds", 0.7)])
def test_kronecker_normal(kind, noise):
    def build(pm, mu, first, second, sigma):
        given = {
            "covs": [gram(first), gram(second)],
            "chols": [first, second],
            "evds": [np.linalg.eigh(gram(ROOT)), np.linalg.eigh(gram(SMALL_ROOT))],
        }
        return pm.KroneckerNormal.dist(mu, sigma=sigma, **{kind: given[kind]})

    each = {"mu": np.arange(6.0), "first": ROOT, "second": SMALL_ROOT, "sigma": noise}
    check(build, [each], points(2, 6), fixed=() if noise else ("sigma",))


def test_wishart():
    """PyMC 5 has no transform or start. The versions read different triangles of the value."""
    skip = ("transform", "support_point") if is_pymc_5() else ()
    values = [gram(ROOTS[1]), 1e4 * gram(ROOT.T)]
    values = [(x + x.T) / 2 for x in values]
    build = lambda pm, root: pm.Wishart.dist(5, gram(root))  # noqa: E731
    check(build, [{"root": ROOT}], values, skip=("value gradient", *skip))
    if not is_pymc_5():
        check(
            lambda pm, root: pm.Wishart.dist(3, scale_chol=root * LOWER), [{"root": ROOTS}], values
        )


def log_lkj_integral(eta):
    """For three rows, by the C-vine: independent Betas on (-1, 1)."""
    shapes = [eta + 0.5, eta + 0.5, eta]
    return -sum(stats.beta(a, a, -1, 2).logpdf(0) for a in shapes)


def model_density(pm, declare, free):
    """Return the names, log density and gradient, on PyMC's unconstrained scale."""
    with warnings.catch_warnings(), pm.Model() as model:
        warnings.simplefilter("ignore")
        declare(pm)
    options = {} if pm is ours else {"mode": "FAST_COMPILE"}
    names = [x.name for x in (*model.value_vars, *model.deterministics)]
    point = dict(zip(names, map(np.asarray, free), strict=False))
    return names, model.compile_logp(**options)(point), model.compile_dlogp(**options)(point)


def compare_models(declare, *free, excess=0.0):
    (names, found, slope), (their_names, wanted, their_slope) = (
        model_density(pm, declare, free) for pm in (ours, real_pymc())
    )
    assert names == their_names
    assert found == pytest.approx(wanted - excess, rel=1e-7)
    np.testing.assert_allclose(slope, their_slope, rtol=1e-7, atol=1e-10)


def test_car_and_icar():
    """PyMC evaluates these only inside a model."""

    def declare(pm):
        alpha, tau = pm.Uniform("alpha", -1, 1), pm.HalfFlat("tau")
        improper = pm.ICAR("improper", NEIGHBOURS, tau, 0.25)
        pm.CAR("proper", improper, NEIGHBOURS * 1.0, alpha, tau)

    compare_models(declare, 1.5, 0.7, *RNG.normal(size=(2, 4)))


@pytest.mark.parametrize("scales", ["scalar", "vector"])
def test_lkj_cholesky_cov(scales):
    """PyMC 5 multiplies by the normalising integral, where it should divide."""

    def declare(pm):
        sd_dist = pm.Exponential.dist(MEAN**2) if scales == "scalar" else pm.Dirichlet.dist(SHARES)
        pm.LKJCholeskyCov("L", 2.5, 3, sd_dist)

    excess = 2 * log_lkj_integral(2.5) if is_pymc_5() else 0
    compare_models(declare, RNG.normal(size=6) / 5 - [1, 0, 1, 0, 0, 1], excess=excess)


def test_lkj_corr():
    free = RNG.normal(size=6) / 2
    if is_pymc_5():
        declare = lambda pm: pm.LKJCorr("R", 3, 2.5, return_matrix=True)  # noqa: E731
        compare_models(declare, free[:3], excess=2 * log_lkj_integral(2.5))
        return
    compare_models(lambda pm: pm.LKJCorr("R", 4, 2.5), free)
    factors = ROOTS / np.linalg.norm(ROOTS, axis=-1, keepdims=True)
    build = lambda pm, eta: pm.LKJCorr.dist(3, eta, size=2)  # noqa: E731
    sets = [{"eta": 0.3}, {"eta": 50.0}]
    check(build, sets, [factors], invalid=[{"eta": -0.5}], skip=("value gradient",))


def normal(pm, **options):
    return pm.Normal.dist(0.5, 2.0, **options)


PAIR = np.array([0.4, 1.5])
SERIES = {
    "walk": (
        lambda pm, a: pm.RandomWalk.dist(normal(pm), pm.StudentT.dist(4, 0.3, sigma=a), steps=4),
        (2, 5),
    ),
    "gaussian": (lambda pm, a: pm.GaussianRandomWalk.dist(a - 1, a, shape=(3, 2, 5)), (3, 2, 5)),
    "gaussian, sized start": (
        lambda pm, a: pm.GaussianRandomWalk.dist(a[0], a[1], init_dist=normal(pm, size=3), steps=4),
        (3, 5),
    ),
    "mv gaussian": (
        lambda pm, a: pm.MvGaussianRandomWalk.dist(a, chol=a * SMALL_ROOT, shape=(3, 4, 2)),
        (3, 4, 2),
    ),
    "mv student": (
        lambda pm, a: pm.MvStudentTRandomWalk.dist(
            nu=a[0], mu=a, scale=gram(SMALL_ROOT), init_dist=pm.MvNormal.dist(a, np.eye(2)), steps=3
        ),
        (4, 2),
    ),
    "ar": (lambda pm, a: pm.AR.dist(a, tau=a[0], steps=4), (6,)),
    "ar, batch": (
        lambda pm, a: pm.AR.dist(
            a[:, None] * SHARES, a, constant=True, init_dist=pm.Normal.dist(a, 1), shape=(2, 6)
        ),
        (2, 6),
    ),
    "ar, vector start": (
        lambda pm, a: pm.AR.dist(a, ar_order=2, init_dist=pm.MvNormal.dist(a, np.eye(2)), steps=3),
        (5,),
    ),
    "garch": (lambda pm, a: pm.GARCH11.dist(a, a[0] / 2, a / 3, a[1], shape=(2, 6)), (2, 6)),
    "euler": (
        lambda pm, a: pm.EulerMaruyama.dist(
            0.25,
            lambda x, k, s: (-k * x, s * (1 + x**2)),
            (a, a[0]),
            init_dist=normal(pm),
            shape=(2, 5),
        ),
        (2, 5),
    ),
}


@pytest.mark.parametrize("name", SERIES)
def test_time_series(name):
    build, shape = SERIES[name]
    skip = ("support_point",) if name == "euler" else ()  # PyMC has none
    check(build, [{"a": PAIR}], points(*shape), skip)


TRANSFORMS = {
    **{
        name: (lambda tr, name=name: getattr(tr, name), (2, 3))
        for name in ("log", "logodds", "log_exp_m1", "circular", "simplex", "ordered", "sum_to_1")
    },
    "positive, descending": (lambda tr: tr.Ordered(positive=True, ascending=False), (2, 3)),
    "both ends": (lambda tr: tr.Interval(-1.0, 3.0), (2, 3)),
    "lower end": (lambda tr: tr.Interval(2.0, np.inf), (3,)),
    "upper end": (lambda tr: tr.Interval(upper=2.0), (3,)),
    "bounds_fn": (lambda tr: tr.Interval(bounds_fn=lambda rng, size, mu: (mu, mu + 2)), (3,)),
    "chain": (lambda tr: tr.Chain([tr.logodds, tr.ordered]), (2, 3)),
    "zero sum": (lambda tr: tr.ZeroSumTransform([-2, -1]), (2, 2, 3)),
    "packed": (lambda tr: tr.CholeskyCovPacked(3), (2, 6)),
    "covariance (6)": (lambda tr: tr.CholeskyCovTransform(3), (2, 6)),
    "correlation, odd (6)": (lambda tr: tr.CholeskyCorrTransform(5), (2, 10)),
    "correlation, even (6)": (lambda tr: tr.CholeskyCorrTransform(6), (15,)),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(name):
    if name.endswith("(6)") and is_pymc_5():
        pytest.skip("PyMC 5 lacks it")
    build, shape = TRANSFORMS[name]
    own, theirs = (build(pm.distributions.transforms) for pm in (ours, real_pymc()))
    import pytensor

    inputs, x = (None, None, 0.5), pytensor.tensor.tensor("x", shape=shape)
    value = theirs.backward(x, *inputs)
    outputs = [value, theirs.log_jac_det(x, *inputs), theirs.forward(value, *inputs)]
    function = pytensor.function([x], outputs, pytensor.compile.mode.Mode("py", None))
    assert own.name == theirs.name
    # PyMC 5 takes the log of a fixed width in float32, which is 4e-9 off.
    atol = 5e-9 if name == "both ends" and is_pymc_5() else 1e-9
    rng = np.random.default_rng(0)
    for free in (rng.normal(size=shape), rng.uniform(-4, 4, shape)):
        wanted = function(free)
        found = [own.backward(free, *inputs), own.log_jac_det(free, *inputs)]
        found.append(own.forward(wanted[0], *inputs))
        for mine, other in zip(found, wanted, strict=True):
            np.testing.assert_allclose(mine.eval(), other, rtol=1e-6, atol=atol, strict=True)


def test_a_chain_keeps_its_digits_where_pymc_rounds_a_sigmoid_to_one():
    transforms, free = ours.distributions.transforms, np.full(3, 2.8)
    logits = 2.8 + np.exp(2.8) * np.arange(3)
    exact = 2 * 2.8 - np.sum(logits + 2 * np.log1p(np.exp(-logits)))
    found = transforms.Chain([transforms.logodds, transforms.ordered]).log_jac_det(free)
    np.testing.assert_allclose(found.eval(), exact, rtol=1e-12)
