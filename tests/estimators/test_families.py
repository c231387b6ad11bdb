"""Each family: its tile function against its twin, and its predictive against its density."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

import priory
from priory._estimators.families import (
    Observations,
    TargetSummary,
    candidates,
    family_entry,
    registry,
    restore_family,
)
from priory._estimators.families.continuous import NormalMixture
from priory._estimators.families.mixture import Mixture, Warp
from priory.reference._table_network import TILE_FUNCTIONS
from tests.estimators.families import FAMILIES, random_outputs, simulated
from tests.estimators.fits import GRID, regress, sine

ONE_COLUMN = [name for name in FAMILIES if name not in ("correlated", "binary", "classes")]


@pytest.mark.parametrize("name", FAMILIES)
def test_the_tile_function_matches_its_twin_and_its_differences(name, instruction_set):
    family, rng = FAMILIES[name], np.random.default_rng(0)
    outputs = random_outputs(family, 1, 333, rng)[:, 0]
    columns = family.columns(simulated(family, 333, rng))
    values, slopes = family.function.terms(outputs, columns)
    twin = TILE_FUNCTIONS[family.function.name](family.function, outputs, columns)
    assert_allclose(values, twin[0], rtol=1e-9, atol=1e-9)
    assert_allclose(slopes, twin[1], rtol=1e-8, atol=1e-8)
    for k in range(len(outputs) - (name == "student")):
        step = 1e-5 * np.eye(len(outputs))[k, :, None]
        ahead, behind = (family.function.terms(outputs + s, columns)[0] for s in (step, -step))
        assert_allclose(slopes[k], (ahead - behind) / 2e-5, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("df", [0, 4, 6, 10, 40])
def test_a_censored_row_keeps_its_digits_far_in_the_tail(df):
    family = FAMILIES["student" if df else "normal"]
    z = np.array([-50, -3, 0, 2, 5, 9, 29, 31, 1e3, 1e5])
    outputs = np.tile(np.array([0.0, 0, df])[: len(family.outputs), None], len(z))
    y = family.warp.inverse(z * family.function.scale(outputs[1]))
    values = family.log_density(outputs[:, None], Observations(y, censored=np.ones(len(z), bool)))
    assert_allclose(values, (stats.t(df) if df else stats.norm).logsf(z), rtol=1e-9, atol=1e-14)


def test_counts_keep_their_digits_at_any_size():
    family = FAMILIES["count"]
    counts, dispersions = np.meshgrid([0.0, 1, 7, 300, 1e5], [-12.0, -6, 0, 4])
    outputs = np.array([np.linspace(-3, 3, counts.size), dispersions.ravel()])[:, None]
    mean, size, _ = family.predictive(outputs)
    expected = stats.nbinom.logpmf(counts.ravel(), size[0], size[0] / (size[0] + mean[0]))
    assert_allclose(family.log_density(outputs, Observations(counts.ravel())), expected, rtol=1e-7)


def one_row(family, n_copies):
    return random_outputs(family, 6, 1, np.random.default_rng(3)).repeat(n_copies, axis=2)


def weighted_grid(family):
    """Return values of y, and the probability that the density gives to each."""
    if family.is_discrete:
        y = np.array(getattr(family, "values", np.arange(6000.0)))
        return y, np.exp(family.log_density(one_row(family, len(y)), Observations(y)))
    warped = np.sinh(np.linspace(-1, 1, 40001) * (9 if family.name == "student" else 4))
    y = family.warp.inverse(warped)
    density = np.exp(family.log_density(one_row(family, len(y)), Observations(y)))
    masses = density * np.gradient(y)
    if family.function.has_zero:
        zero = family.log_density(one_row(family, 1), Observations(np.zeros(1)))
        return np.append(0, y), np.append(np.exp(zero), masses)
    return y, masses


@pytest.mark.parametrize("name", ONE_COLUMN)
def test_density_moments_cdf_quantiles_and_draws_agree(name, instruction_set):
    family = FAMILIES[name]
    y, masses = weighted_grid(family)
    assert masses.sum() == pytest.approx(1, abs=1e-5)
    means, variances = family.predictive(one_row(family, 1)).moments()
    assert_allclose(family.moments(one_row(family, 1)), [means, variances], rtol=1e-10)
    mean = masses @ y
    assert means.mean() == pytest.approx(mean, rel=1e-4)
    assert variances.mean() + means.var() == pytest.approx(masses @ (y - mean) ** 2, rel=1e-3)

    some = slice(None, None, 1 if family.is_discrete else 100)
    predictive, below = family.predictive(one_row(family, len(y[some]))), masses.cumsum()
    assert_allclose(predictive.cdf(y[some]), below[some], atol=1e-9 if family.is_discrete else 5e-4)
    single = family.predictive(one_row(family, 1))
    for level in (1e-6, 0.05, 0.5, 0.8, 0.999):
        quantile = single.quantile(level)
        assert family.in_support(quantile)
        assert single.cdf(quantile) >= level * (1 - 1e-7)
        assert single.cdf(quantile - 1e-6 * abs(quantile) - 1e-300) < level

    draws = family.predictive(one_row(family, 5000)).sample(np.random.default_rng(0)).ravel()
    assert family.in_support(draws).all()
    shares = np.searchsorted(np.sort(draws), y[some], side="right") / len(draws)
    assert np.abs(shares - below[some]).max() < 2 / np.sqrt(len(draws))


@pytest.mark.parametrize("log_mean", [-3, 2, 5.9, 6.1, 13])
def test_count_quantiles_match_scipy_whether_added_up_or_searched(log_mean):
    family = FAMILIES["count"].__class__(log_mean, 1, 20, 0)
    predictive = family.predictive(np.array([[[0.0] * 3], [[-9.0, -2, 1]]]))
    mean, size, _ = (part[0] for part in predictive)
    for level in (0.001, 0.3, 0.9, 0.99999):
        expected = stats.nbinom.ppf(level, size, size / (size + mean))
        assert_array_equal(predictive.quantile(level), expected)


def test_correlated_noise_is_scipys_multivariate_normal():
    family, rng = FAMILIES["correlated"], np.random.default_rng(0)
    outputs = random_outputs(family, 1, 1, rng).repeat(20_000, axis=2)
    predictive = family.predictive(outputs)
    y = predictive.sample(rng)[0]
    warps = [margin.warp for margin in family.margins]
    warped = np.column_stack([warp.forward(y[:, j]) for j, warp in enumerate(warps)])
    scales = np.array([margin.scales[0, 0, 0] for margin in predictive.margins])
    exact = stats.multivariate_normal(
        outputs[:3, 0, 0], family.correlation(outputs) * np.outer(scales, scales)
    )
    log_slopes = sum(warp.log_slope(y[:, j]) for j, warp in enumerate(warps))
    assert_allclose(family.log_density(outputs, Observations(y)), exact.logpdf(warped) + log_slopes)
    assert_allclose(np.corrcoef(warped.T), family.correlation(outputs), atol=0.03)
    assert np.all(np.abs(y.mean(axis=0) - predictive.moments()[0][0, 0]) < 4 * stats.sem(y))


@pytest.mark.parametrize(("mean", "std"), [(-6, 0.01), (-2, 1.5), (0.3, 0.5), (40, 3)])
def test_a_warps_moments_match_quadrature(mean, std):
    warp, normal = Warp(0, 1, 5.0), stats.norm(mean, std)
    ends = mean - 12 * std, mean + 12 * std
    first, second = (
        integrate.quad(lambda u, n=n: warp.inverse(np.array(u)) ** n * normal.pdf(u), *ends)[0]
        for n in (1, 2)
    )
    moments = warp.moments(np.array(float(mean)), np.array(std**2))
    assert_allclose(moments, [first, second - first**2], rtol=1e-5)
    family = NormalMixture(0, 1, 5.0, 0, np.inf)
    assert_allclose(np.ravel(family.moments(np.array([[[mean]], [[np.log(std)]]]))), moments, 1e-9)


@pytest.mark.parametrize("dfs", [[4, 6, 10, 40], [0, 0, 0, 0]])
def test_mixtures_match_scipy(dfs, instruction_set):
    rng = np.random.default_rng(0)
    locations, scales = rng.normal(0, 5, (2, 4, 131)), rng.lognormal(0, 2, (2, 4, 131))
    weights, y = special.softmax(rng.normal(size=(2, 4, 131)), axis=0), rng.normal(size=131)
    mixture = Mixture(Warp(0, 1), weights, locations, scales, np.array(dfs))
    parts = stats.t(np.array(dfs)[:, None] if dfs[0] else np.inf, locations, scales)

    def cdf(y):
        return (weights * parts.cdf(y)).sum(axis=0).mean(axis=0)

    assert_allclose(mixture.cdf(y), cdf(y), 1e-9, 1e-14)
    for probability in (1e-6, 0.05, 0.5, 0.99):
        assert_allclose(cdf(mixture.quantile(probability)), probability, 1e-7)


def test_simulated_information_is_the_fisher_information():
    family, rng = FAMILIES["count"], np.random.default_rng(0)
    outputs = np.tile([[[0.3]], [[-1.0]]], 4000)
    mean, size, _ = (part[0, 0] for part in family.predictive(outputs))
    information = family.fisher_information(outputs, Observations(np.zeros(4000)), rng).mean(axis=0)
    exact = family.spread**2 * mean * size / (mean + size)
    assert information[0, 0] == pytest.approx(exact, rel=0.03)
    assert abs(information[0, 1]) < 0.02  # the mean and the size are orthogonal


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_is_rebuilt_from_its_entry(name):
    assert restore_family(family_entry(FAMILIES[name])) == FAMILIES[name]


@pytest.mark.parametrize("values", [[1, 2, 3], [0, 1, 2], [-1, 0, 1]])
def test_the_floor_of_the_noise_is_that_of_rounding(values):
    target = TargetSummary(Observations(np.repeat(values, 50).astype(float)), np.ones(150))
    (family,) = candidates(target, "student")
    assert family.floor * family.scale == pytest.approx(1 / np.sqrt(12))


def test_every_registered_family_is_tested_and_keeps_its_saved_name():
    assert set(registry.REGISTRY.values()) == set(map(type, FAMILIES.values()))
    in_old_files = {"student": "student", "normal": "normal_mixture", "count": "negative_binomial"}
    in_old_files |= {"ordinal": "ordinal", "correlated": "correlated_normal", "binary": "classes"}
    for name, saved_name in in_old_files.items():
        assert family_entry(FAMILIES[name])["kind"] == saved_name


def test_one_class_is_all_that_a_new_family_takes(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "REGISTRY", dict(registry.REGISTRY))

    @registry.register("saved_plain")
    @dataclass(frozen=True)
    class Plain(NormalMixture):
        name = "plain"
        likelihoods = ("plain",)
        complexity = 0

        @classmethod
        def named_forms(cls, target, likelihood):
            return [cls.for_target(target)]

        @classmethod
        def automatic_forms(cls, target):
            return [cls.for_target(target)]

    X, y = sine(100)
    offered = candidates(TargetSummary(Observations(y), np.ones(100)), "auto")
    assert [family.name for family in offered] == ["plain", "student", "mixture"]
    model = regress(X, y, "laplace", hidden_layer_sizes=(), likelihood="plain")
    model.save(tmp_path / "model")
    loaded = priory.load(tmp_path / "model")
    assert loaded.likelihood_ == "plain"
    assert_array_equal(loaded.predict(GRID), model.predict(GRID))
    with pytest.raises(ValueError, match="already saved as 'student'"):
        registry.register("student")(Plain)
