"""Variational fits, against posteriors and optima that are known in closed form."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priory.pymc as pm
import priory.pytensor.tensor as pt
from priory import pytensor
from priory._base.alerts import ConvergenceWarning, PrioryWarning

RNG = np.random.default_rng(0)
X = RNG.standard_normal((200, 3)) @ np.array([[1, 0.8, 0], [0, 0.6, 0.5], [0, 0, 0.7]])
Y = X @ [1.0, -2.0, 0.5] + 3 * RNG.standard_normal(200)
PRECISION = X.T @ X / 9 + np.eye(3) / 4
COVARIANCE = np.linalg.inv(PRECISION)
MEAN, SD = COVARIANCE @ X.T @ Y / 9, np.sqrt(np.diag(COVARIANCE))
EVIDENCE = stats.multivariate_normal(np.zeros(200), 4 * X @ X.T + 9 * np.eye(200)).logpdf(Y)


def regression(x=X, y=Y, **options):
    with pm.Model(coords={"column": list("abc")}) as model:
        beta = pm.Normal("beta", 0, 2, dims="column")
        pm.Deterministic("total", beta.sum())
        pm.Normal("y", x @ beta, 3, observed=y, **options)
    return model


def converged(inference, **options):
    """Adam's last 4,000 steps of 10 draws leave errors of about 1% of a standard deviation."""
    for rate in (0.03, 0.003, 0.0003):
        inference.fit(4000, obj_optimizer=pm.adam(learning_rate=rate), obj_n_mc=10, **options)
    return inference.approx


@pytest.fixture(scope="module")
def full_rank():
    return converged(pm.FullRankADVI(model=regression(), random_seed=0))


def test_full_rank_recovers_a_normal_posterior(full_rank):
    assert np.all(abs(full_rank.mean.eval() - MEAN) < 0.04 * SD)
    assert np.all(abs(full_rank.cov.eval() - COVARIANCE) < 0.06 * np.outer(SD, SD))
    assert_allclose(full_rank.std.eval(), SD, rtol=0.03)
    assert full_rank.hist[-1000:].mean() == pytest.approx(-EVIDENCE, abs=0.01)


def test_mean_field_has_the_conditional_variances():
    approx = converged(pm.ADVI(model=regression(), random_seed=0))
    assert np.all(abs(approx.mean.eval() - MEAN) < 0.04 * SD)
    assert_allclose(approx.std.eval(), np.diag(PRECISION) ** -0.5, rtol=0.03)
    assert approx.std_data["beta"].sel(column="b") == approx.std.eval()[1]


def test_draws_follow_the_approximation(full_rank):
    trace = full_rank.sample(4000, random_seed=1)
    draws = trace.posterior["beta"].values
    assert draws.shape == (1, 4000, 3)
    assert np.all(abs(draws[0].mean(axis=0) - full_rank.mean.eval()) < 4 * SD / math.sqrt(4000))
    assert np.all(abs(np.cov(draws[0].T) - full_rank.cov.eval()) < 0.09 * np.outer(SD, SD))
    assert_allclose(trace.posterior["total"], draws.sum(axis=-1))
    assert pm.sample_posterior_predictive(trace, full_rank.model)["y"].shape == (4000, 200)
    copy = pickle.loads(pickle.dumps(full_rank))
    assert_array_equal(copy.sample(4000, random_seed=1)["beta"], draws[0])


def test_sample_node_draws_afresh(full_rank):
    total = full_rank.model["total"]
    one, many = full_rank.sample_node(total), full_rank.sample_node(total, size=5000)
    assert one.eval() != one.eval()
    sd = math.sqrt(full_rank.cov.eval().sum())
    assert many.eval().std() == pytest.approx(sd, rel=0.07)  # seven standard errors: it has no seed
    at_mean = full_rank.sample_node(total, deterministic=True)
    assert at_mean.eval() == pytest.approx(full_rank.mean.eval().sum())


def test_constrained_variables_are_fitted_on_pymcs_scale():
    with pm.Model():
        pm.LogNormal("lognormal", 1.0, 0.5)
        rate = pm.Gamma("rate", 2, 1)
        pm.Poisson("counts", rate, observed=[3, 5, 4])
        upper = pm.LogNormal("upper", 0.0, 0.3)
        pm.Uniform("inner", 0, upper)
        pm.Dirichlet("shares", [200, 400, 100])
        approx = converged(pm.ADVI(random_seed=0))
    mean, std = approx.mean_data, approx.std_data
    assert_allclose([mean["lognormal_log__"], std["lognormal_log__"]], [1, 0.5], atol=0.02)
    # For Gamma(a, b), the best normal of the log has variance 1 / a, and exp of it mean a / b.
    best = [math.log(14 / 4) - 0.5 / 14, 14**-0.5]
    assert_allclose([mean["rate_log__"], std["rate_log__"]], best, atol=0.01)
    assert_allclose([mean["upper_log__"], std["upper_log__"]], [0, 0.3], atol=0.02)
    logs = np.log([200, 400, 100])
    assert_allclose(mean["shares_simplex__"], (logs - logs.mean())[:2], atol=0.01)
    draws = approx.sample(2000)
    assert_allclose(draws["shares"].mean(axis=0), np.array([2, 4, 1]) / 7, atol=0.005)
    assert np.all(draws["inner"] < draws["upper"])
    assert np.mean(draws["inner"] / draws["upper"]) == pytest.approx(0.5, abs=0.03)
    assert approx.state.mean["rate"] == pytest.approx(math.exp(mean["rate_log__"]))


@pytest.mark.parametrize("is_replaced", [False, True])
def test_minibatches_reach_the_whole_posterior(is_replaced):
    x, y = pm.Minibatch(X, Y, batch_size=20)
    if is_replaced:
        with pm.Model() as model:
            data = pm.Data("x", X), pm.Data("y_data", Y)
            beta = pm.Normal("beta", 0, 2, shape=3)
            pm.Normal("y", data[0] @ beta, 3, observed=data[1], total_size=200)
        options = {"more_replacements": dict(zip(data, (x, y), strict=True))}
    else:
        model, options = regression(x, y, total_size=200), {}
    approx = converged(pm.FullRankADVI(model=model, random_seed=0), **options)
    # A batch's noise is some ten times a draw's. One fixed batch would miss by about 3 sd.
    assert np.all(abs(approx.mean.eval() - MEAN) < 0.3 * SD)
    assert_allclose(approx.std.eval(), SD, rtol=0.1)
    assert approx.hist[-4000:].mean() == pytest.approx(-EVIDENCE / 10, abs=0.3)


def test_a_minibatch_is_refused_where_it_would_mislead():
    x, y = pm.Minibatch(X, Y, batch_size=20)
    with regression(x, y, total_size=200):
        for method in (pm.sample, pm.find_MAP):
            with pytest.raises(ValueError, match="Minibatch"):
                method()
    with pytest.warns(PrioryWarning, match="no total_size"):
        pm.fit(1, model=regression(x, y))
    with pytest.warns(PrioryWarning, match="rows do not match"):
        pm.fit(1, model=regression(x, pm.Minibatch(Y, batch_size=20), total_size=200))
    with pytest.raises(ValueError, match="one first length"):
        pm.Minibatch(X, Y[1:], batch_size=5)


def test_draws_of_a_minibatch_have_other_rows():
    first, second = pm.draw(pm.Minibatch(np.arange(5), -np.arange(5), batch_size=4), 50, 0)
    assert_array_equal(first, -second)
    assert set(first[:, 0]) == set(range(5))


def test_groups_and_beta():
    with pm.Model():
        pair = pm.MvNormal("pair", [1, -1], cov=[[1, 0.8], [0.8, 1]])
        single = pm.Normal("single")
        pm.Normal("y", single, 1, observed=3.0)
        groups = [pm.Group(None, vfam="mf"), pm.Group([pair], vfam="full_rank", random_seed=0)]
        approx = converged(pm.KLqp(pm.Approximation(groups), beta=2))
    assert list(approx.ordering) == ["pair", "single"]
    assert_allclose(approx.mean.eval(), [1, -1, 1], atol=0.04)  # the likelihood counts half
    assert_allclose(groups[1].cov.eval(), [[1, 0.8], [0.8, 1]], atol=0.06)
    assert approx.std.eval()[2] == pytest.approx(1.5**-0.5, rel=0.03)
    assert approx.sample(500)["single"].mean() == pytest.approx(1, abs=0.2)


def test_refine_and_callbacks_continue_one_run():
    model = regression()
    whole = pm.fit(300, model=model, random_seed=3)
    advi = pm.ADVI(model=model, random_seed=3)
    tracker = pm.callbacks.Tracker(std=advi.approx.std.eval, i=lambda approx, losses, i: i)
    advi.fit(100, callbacks=[tracker])
    advi.refine(200)
    assert_array_equal(advi.hist, whole.hist)
    assert tracker["i"] == list(range(1, 301))
    assert_array_equal(tracker["std"][-1], whole.std.eval())
    assert np.all(tracker["std"][0] != tracker["std"][-1])


def test_convergence_ends_a_fit_only_when_it_should():
    def length(rate):
        check = pm.callbacks.CheckParametersConvergence(diff="absolute", tolerance=1e-4)
        optimizer = pm.sgd(learning_rate=rate)
        approx = pm.fit(500, model=regression(), callbacks=[check], obj_optimizer=optimizer)
        return len(approx.hist)

    assert (length(1e-9), length(1e-3)) == (100, 500)


def test_a_callback_may_change_data_and_the_learning_rate():
    with pm.Model():
        y, rate = pm.Data("y_data", np.zeros(4)), pm.Data("rate", 0.05)
        pm.Normal("y", pm.Flat("mu"), 1, observed=y)

        def schedule(approx, losses, i):
            rate.set_value(0.05 * 0.997**i)
            if i in (50, 100):
                y.set_value(np.full(i, i / 50))

        optimizer = pm.adam(learning_rate=rate)
        approx = pm.fit(
            1500, random_seed=0, obj_optimizer=optimizer, callbacks=[schedule], obj_n_mc=5
        )
    assert approx.mean.eval()[0] == pytest.approx(2, abs=0.02)
    assert approx.std.eval()[0] == pytest.approx(0.1, rel=0.15)


def test_other_arrays_can_be_optimised_and_updated():
    with pm.Model():
        centre, count = pm.Data("centre", 0.0), pm.Data("count", 0)
        pm.Normal("y", pm.Normal("mu", centre, 1), 1, observed=4.0)
        converged(pm.ADVI(random_seed=0), more_obj_params=[centre], more_updates={count: count + 1})
    assert centre.get_value() == pytest.approx(4, abs=0.04)
    assert count.get_value() == 12_000


def test_starts_on_either_scale():
    with pm.Model():
        a = pm.HalfNormal("a")
        pm.Uniform("b", 0, a)
        pm.Exponential("c", 1)
        start, sigma = {a: 4.0, "b": 1.0, "c_log__": -2.0}, {"a": 0.1, "c_log__": 3.0}
        approx = pm.fit(0, start=start, start_sigma=sigma)
    assert_allclose(approx.mean.eval(), [math.log(4), -math.log(3), -2])
    assert_allclose(approx.std.eval(), [0.1, math.log(2), 3])


def test_a_long_gradient_is_cut():
    optimizer = pm.sgd(learning_rate=1.0)
    approx = pm.fit(1, model=regression(), obj_optimizer=optimizer, total_grad_norm_constraint=0.01)
    assert np.linalg.norm([x.get_value() for x in approx.params]) == pytest.approx(0.01)


def test_svgd_spreads_particles_over_the_posterior():
    options = {"inf_kwargs": {"n_particles": 100}, "obj_optimizer": pm.adam(learning_rate=0.03)}
    approx = pm.fit(1000, "svgd", regression(), random_seed=0, **options)
    assert np.all(abs(approx.mean.eval() - MEAN) < 0.1 * SD)  # the error of 100 independent draws
    assert_allclose(approx.std.eval(), SD, rtol=0.2)


def test_empirical_resamples_a_trace():
    with pm.Model():
        scale = pm.HalfNormal("scale")
        trace = pm.sample(20, chains=2, random_seed=0, compute_convergence_checks=False)
        approx = pm.Empirical(trace, random_seed=0)
    assert_allclose(approx.histogram.get_value()[:, 0], np.log(trace["scale"]))
    assert_allclose(approx.evaluate_over_trace(scale**2).eval(), trace["scale"] ** 2)
    assert_allclose(np.unique(approx.sample(1000)["scale"]), np.unique(trace["scale"]))
    assert approx.cov.eval()[0, 0] == pytest.approx(np.log(trace["scale"]).var())


def test_failures_are_reported():
    with pytest.raises(FloatingPointError, match="learning rate"):
        pm.fit(2000, model=regression(), obj_optimizer=pm.sgd(learning_rate=1e308))
    with pm.Model(), pytest.warns(ConvergenceWarning, match="density was zero"):  # noqa: PT031
        pm.Normal("y", 0, pm.Normal("sigma", initval=0.1), observed=[0.1, -0.1])
        pm.fit(200, random_seed=0)
    with pm.Model():
        pm.Poisson("k", 3)
        with pytest.raises(ValueError, match="'k' is discrete"):
            pm.fit()
    with regression():
        with pytest.raises(pm.UnsupportedError, match="ASVGD"):
            pm.fit(method="asvgd")
        with pytest.raises(pm.UnsupportedError, match="learning_rate"):
            pm.fit(learning_rate=0.1)
        with pytest.raises(KeyError, match="bta"):
            pm.fit(start={"bta": 1})


@pytest.mark.parametrize("n_columns", [2, 10])
def test_each_batch_has_new_rows_that_match(n_columns):
    labels = np.arange(7)
    table, y = pm.Minibatch(np.tile(labels[:, None], n_columns), labels, batch_size=1)
    with pm.Model():
        seen = pm.Data("seen", np.zeros(2))
        pm.Normal("y", pm.Normal("x") + table[:, -1], observed=y, total_size=7)
        tracker = pm.callbacks.Tracker(seen=seen.get_value)
        updates = {seen: np.stack([table[0, -1], y[0]])}
        pm.fit(100, random_seed=0, callbacks=[tracker], more_updates=updates)
    from_table, from_y = np.transpose(tracker["seen"])
    assert_array_equal(from_table, from_y)
    assert set(from_y) == set(labels)


def test_full_rank_converges_on_single_draws():
    approx = pm.FullRank(model=regression(), random_seed=0)
    for rate in (0.01, 0.001, 0.0001):
        pm.KLqp(approx).fit(15_000, obj_optimizer=pm.adam(learning_rate=rate))
    assert np.all(abs(approx.cov.eval() - COVARIANCE) < 0.08 * np.outer(SD, SD))


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6])
def test_svgd_takes_its_width_from_the_median(count):
    svgd = pm.SVGD(count, model=regression(), random_seed=0)
    points = svgd.approx.histogram.get_value()
    svgd.fit(1)
    median = np.median(((points[:, None] - points) ** 2).sum(axis=-1))
    assert svgd.kernel.variance.get_value() == pytest.approx(median / (2 * math.log(count + 1)))


def test_sample_node_takes_its_size_and_data_later(full_rank):
    count, weights = pt.iscalar("count"), pt.vector("weights")
    draws = full_rank.sample_node(weights @ full_rank.model["beta"], size=count)
    found = pytensor.function([count, weights], draws)(5000, [0, 2, 0])
    assert found.shape == (5000,)
    assert found.mean() == pytest.approx(2 * full_rank.mean.eval()[1], abs=0.2 * SD[1])  # 7 errors


@pytest.mark.parametrize("optimizer", [pm.adam, pm.adagrad_window])
def test_an_optimiser_minimises_any_loss(optimizer):
    weights = pytensor.shared(np.zeros(2))
    updates = optimizer(((weights - [1, -2]) ** 2).sum(), [weights], learning_rate=0.1)
    step = pytensor.function([], updates=updates)
    for _ in range(200):
        step()
    assert_allclose(weights.get_value(), [1, -2], atol=0.01)
