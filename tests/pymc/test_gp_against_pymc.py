"""Kernels, processes and optimisers, held to real PyMC's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import priory.pymc as ours
from tests.pymc.against_pymc import is_pymc_5, real_pymc

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore")]

RNG = np.random.default_rng(1)
X = np.column_stack([RNG.uniform(0, 3, (6, 2)), [0, 1, 2, 0, 1, 1]])
NEW = np.column_stack([RNG.uniform(0.5, 2, (4, 2)), [2, 0, 1, 1]])
Y, W = RNG.standard_normal(6), RNG.standard_normal((3, 2))
AXES = [np.array([[0.0], [0.7], [2.0]]), X[:2, :2]]


@pytest.fixture
def theirs():
    pymc = real_pymc()
    import pytensor

    with pytensor.config.change_flags(cxx="", mode="FAST_COMPILE"):
        yield pymc


def values(pm, expressions):
    if pm is ours:
        return [x.eval() for x in expressions]
    import pytensor

    return pytensor.function([], expressions, mode=pytensor.compile.Mode("py", None))()


def assert_same(theirs, build, tolerance=1e-7):
    found, wanted = (values(pm, build(pm)) for pm in (ours, theirs))
    for index, (own, other) in enumerate(zip(found, wanted, strict=True)):
        assert own.shape == other.shape, index
        assert_allclose(own, other, rtol=tolerance, atol=tolerance, err_msg=f"entry {index}")


def test_kernels(theirs):
    def build(pm):
        cov, two = pm.gp.cov, {"active_dims": [1, 0]}
        plain = [cov.ExpQuad, cov.Matern12, cov.Matern32, cov.Matern52, cov.Exponential, cov.Cosine]
        smooth = cov.ExpQuad(3, 0.8)
        kernels = [
            *(kind(3, [0.7, 1.4], **two) for kind in plain),
            cov.Matern32(3, ls_inv=[2, 1, 3]),
            cov.RatQuad(3, 1.7, 0.9),
            cov.Periodic(3, np.array([1.3, 2.0]), [0.5, 0.8], **two),
            cov.WrappedPeriodic(cov.Matern52(3, 0.6, **two), 1.7),
            cov.Circular(3, 2.0, 5, active_dims=[0]),
            cov.Linear(3, np.array([0.5, 1.0]), **two),
            cov.Polynomial(3, 0.5, 3, 0.2),
            cov.WarpedInput(3, cov.ExpQuad(2, 1.0), lambda x, a, b: a * x**b, (0.5, 2), **two),
            cov.Gibbs(3, lambda x, a: a + x**2, 0.4, active_dims=[1]),
            cov.ScaledCov(3, cov.Matern32(1, 1.0), lambda x: 1 + x, active_dims=[0]),
            cov.Coregion(3, W=W, kappa=np.array([1.0, 2, 3]), active_dims=[2]),
            cov.Kron([cov.ExpQuad(2, 0.9), cov.Coregion(1, B=W @ W.T)]),
            cov.Constant(0.3),
            cov.WhiteNoise(0.4),
            1 + 2.5 * smooth * cov.Linear(3, 0.1) + cov.WhiteNoise(0.3) + (0.5 * smooth) ** 1.5,
            pm.math.exp(0.5) * smooth + pm.math.exp(0.1),
        ]
        weighted = smooth * (X @ X.T) + np.eye(6)
        return [
            *(matrix for k in kernels for matrix in (k(X), k(X, NEW), k(NEW, diag=True))),
            weighted(X),
            weighted(X, diag=True),
        ]

    assert_same(theirs, build)


def test_means_spectra_and_bases(theirs):
    def build(pm):
        cov, mean = pm.gp.cov, pm.gp.mean
        kernels = [kind(3, [0.7, 1.4, 0.3]) for kind in (cov.ExpQuad, cov.Matern32, cov.Matern52)]
        kernels += [cov.RatQuad(3, 2.2, 0.6), 2.0 * kernels[0] + kernels[1]]
        found = [kernel.power_spectral_density(np.vstack([NEW, [0, 0, 0]])) for kernel in kernels]
        found.append((mean.Zero() + mean.Constant(2.0) * mean.Linear(np.arange(3.0), 0.5))(X))
        found += pm.gp.HSGP([2, 3, 4], c=1.5, cov_func=kernels[2]).prior_linearized(X)
        flat = cov.Matern32(2, 1.0)
        fourth = True if is_pymc_5() else "centered"  # drop_first, and then parametrization
        gp = pm.gp.HSGP([3, 2], [4.0, 5.0], None, fourth, cov_func=flat)
        found += gp.prior_linearized(X[:, :2])
        periodic = pm.gp.HSGPPeriodic(4, 1.5, cov_func=cov.Periodic(1, 1.3, 0.6))
        waves, scales = periodic.prior_linearized(X[:, :1])
        found += waves
        if not is_pymc_5():  # which has no other boundaries, and variances for these scales
            found.append(scales)
            for ends in (["neumann", "dirichlet-neumann"], "neumann-dirichlet"):
                gp = pm.gp.HSGP([3, 2], c=2.0, boundary=ends, cov_func=flat)
                found += gp.prior_linearized(X[:, :2])
        return found

    assert_same(theirs, build)
    for name in ("expquad", "Matern52", "matern32"):
        arguments = [-2, 7], [0.3, 2.5], name
        wanted = theirs.gp.hsgp_approx.approx_hsgp_hyperparams(*arguments)
        assert ours.gp.approx_hsgp_hyperparams(*arguments) == wanted


def processes(pm):
    """Return a model with every kind of process, and some predictions that it can make."""
    gp, cov = pm.gp, pm.gp.cov
    with pm.Model() as model:
        length, scale = pm.Normal("length", 1), pm.Normal("scale", 1)
        mean = gp.mean.Linear(np.array([0.1, -0.2, 0.3]), scale)
        parts = {"mean_func": mean, "cov_func": scale**2 * cov.Matern52(3, length)}
        on_grid = {"mean_func": mean, "cov_funcs": [cov.ExpQuad(1, length), cov.Matern32(2, scale)]}
        fitted = [gp.Marginal(**parts), gp.MarginalKron(**on_grid)]
        fitted[0].marginal_likelihood("exact", X, Y, sigma=scale / 3)
        fitted[1].marginal_likelihood("grid", AXES, Y, sigma=scale / 3)
        for approx in ("FITC", "VFE", "DTC"):
            fitted.append(gp.MarginalApprox(approx, **parts))
            fitted[-1].marginal_likelihood(approx, X, NEW[:3] * length, Y, sigma=scale / 3)
        fitted[0].conditional("noisy", NEW, pred_noise=True)
        latents = {
            "latent": (gp.Latent(**parts), X, {}),
            "several": (gp.Latent(**parts), X, {"n_outputs": 2}),
            "plain": (gp.Latent(**parts), X, {"reparameterize": False}),
            "t": (gp.TP(mean_func=mean, scale_func=parts["cov_func"], nu=5), X, {}),
            "joint_t": (gp.TP(scale_func=parts["cov_func"], nu=5), X, {"reparameterize": False}),
            "kron": (gp.LatentKron(**on_grid), AXES, {}),
            "basis": (gp.HSGP([2, 3, 2], c=2.0, **parts), X, {}),
            "centred": (gp.HSGP([2, 2, 2], c=2.0, parametrization="centered", **parts), X, {}),
        }
        for name, (process, inputs, options) in latents.items():
            process.prior(name, inputs, **options)
            process.conditional(f"{name}_new", NEW)
    return model, fitted


def test_processes(theirs):
    (own, own_fits), (other, other_fits) = processes(ours), processes(theirs)
    assert list(own.named_vars) == list(other.named_vars)
    point = {str(v.name): RNG.standard_normal(v.node.shape) for v in own.free_RVs}
    point |= {"length": np.array(0.8), "scale": np.array(1.2)}

    variables = [*other.basic_RVs, *other.potentials]
    outputs = [
        *other.logp(variables, sum=False),
        *other.replace_rvs_by_values(other.deterministics),
    ]
    cases = [
        (index, is_diagonal) for index in range(len(own_fits)) for is_diagonal in (True, False)
    ]
    moments = [x for index, diag in cases for x in other_fits[index]._predict_at(NEW, diag)]
    outputs += other.replace_rvs_by_values(moments)
    import pytensor

    mode = pytensor.compile.Mode("py", None)
    wanted = pytensor.function(other.value_vars, outputs, mode=mode)(**point)
    names = [x.name for x in (*variables, *other.deterministics)]
    terms = [x.log_prob() if hasattr(x, "log_prob") else x for x in map(own.__getitem__, names)]
    found = ours.gp.util.replace_with_values(terms, point)
    found += [x for index, diag in cases for x in own_fits[index].predict(NEW, point, diag)]
    names += ["a prediction"] * len(moments)
    for name, own_value, value in zip(names, found, wanted, strict=True):
        has_more_jitter = is_pymc_5() and name.endswith("_new")
        assert_allclose(own_value, value, 1e-3 if has_more_jitter else 1e-7, 1e-9, err_msg=name)


OPTIMISERS = ["sgd", "momentum", "nesterov_momentum", "adagrad", "adagrad_window", "rmsprop"]
OPTIMISERS += ["adadelta", "adam", "adamax"]


def small_model(pm):
    with pm.Model() as model:
        scale = pm.HalfNormal("scale", 2)
        shares = pm.Dirichlet("shares", [1, 2, 3])
        inner = pm.Uniform("inner", -1, scale)
        pm.Normal("y", inner + shares[0], scale, observed=Y)
    return model


def test_approximations_start_as_pymcs_do(theirs):
    for family in ("MeanField", "FullRank"):
        own, other = (
            getattr(pm, family)(model=small_model(pm), start={"inner": 0.3})
            for pm in (ours, theirs)
        )
        assert dict(own.ordering) == dict(other.ordering)
        for own_parameter, parameter in zip(own.params, other.params, strict=True):
            assert_allclose(own_parameter.get_value(), parameter.get_value(), atol=1e-12)
            value = RNG.standard_normal(parameter.get_value().shape)
            own_parameter.set_value(value), parameter.set_value(value)
        assert_allclose(own.cov.eval(), other.cov.eval())


def test_stein_steps_follow_pymcs(theirs):
    """These have no noise, so they hold the density, its gradient and the kernel to PyMC's."""
    import pytensor

    particles, found = RNG.standard_normal((4, 4)), []
    options = {"compile_kwargs": {"mode": pytensor.compile.Mode("py", None)}, "progressbar": False}
    for pm in (ours, theirs):
        with small_model(pm):
            svgd = pm.SVGD(4, temperature=1.5)
            svgd.approx.histogram.set_value(particles)
            svgd.fit(3, obj_optimizer=pm.sgd(learning_rate=0.05), **options)
        found.append(svgd.approx.histogram.get_value())
    assert_allclose(*found, rtol=1e-8)


@pytest.mark.parametrize("name", OPTIMISERS)
def test_optimisers(theirs, name):
    import pytensor

    start = np.array([0.5, -2.0])
    shared = pytensor.shared(start)
    step = pytensor.function([], updates=getattr(theirs, name)()([3 * (shared - 1)], [shared]))
    for _ in range(15):
        step()
    with ours.Model():
        ours.Normal("x", 1, 3**-0.5, shape=2)
        svgd = ours.SVGD(1, jitter=0, start={"x": start})  # one particle climbs the gradient
        approx = svgd.fit(15, obj_optimizer=getattr(ours, name)())
    assert_allclose(approx.mean.eval(), shared.get_value(), rtol=1e-6)
