import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from priory import textbook
from tests.helpers import NORMAL_MEANS, NORMAL_SDS
from tests.inference.exact import mean_error


@pytest.mark.parametrize(("hits", "darts", "area"), [(22, 100, 11), (280, 1000, 14)])
def test_area_is_the_box_times_the_share(hits, darts, area):
    estimate = textbook.estimate_area(lambda p: np.arange(darts) < hits, [(0, 10), (2, 7)], darts)
    assert estimate.value == estimate.running[-1] == area
    assert estimate.running[0] == 50


def test_the_standard_error_is_that_of_repeats():
    def disc(seed):
        return textbook.estimate_area(lambda p: np.hypot(*p.T) < 1, [(-1, 1), (-1, 2)], 900, seed)

    z = [(estimate.value - np.pi) / estimate.standard_error for estimate in map(disc, range(400))]
    assert abs(np.mean(z)) < 4 / 20
    assert np.std(z) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("switch", "chance"), [(False, 1 / 3), (True, 2 / 3)])
def test_monty_hall(switch, chance):
    wins = textbook.monty_hall(10_000_000, switch, rng=0)
    assert wins.value == pytest.approx(chance, abs=4 * np.sqrt(2 / 9 / 1e7))


def test_bayes_rule():
    assert round(textbook.bayes_rule([0.01, 0.99], [0.8, 0.096])[0], 4) == 0.0776
    assert_allclose(textbook.bayes_rule([1 / 3] * 3, [0.5, 0, 1]), [1 / 3, 0, 2 / 3])
    assert_allclose(textbook.bayes_rule([1e-300, 1e-300], [1e-300, 3e-300]), [0.25, 0.75])
    with pytest.raises(ValueError, match="zero for every hypothesis"):
        textbook.bayes_rule([1, 0], [0, 1])
    with pytest.raises(ValueError, match="prior is -1 in row 1"):
        textbook.bayes_rule([1, -1], [1, 1])


def test_a_proposal_is_a_normal_step():
    steps = np.array([textbook.get_proposal(1, 2, rng=seed) for seed in range(2000)])
    assert_allclose(steps.mean(axis=0), [1, 2], atol=0.045)
    assert_allclose(np.cov(steps.T), 0.25 * np.eye(2), atol=0.03)


def test_the_acceptance_ratio_is_in_logs_and_uses_its_data(observations):
    def log_posterior(mean, std, data):
        priors = stats.norm.logpdf([mean, std], [1, 0], [2, 3])
        return stats.norm.logpdf(data, mean, std).sum() + priors.sum()

    for data in (observations, observations[:7] + 3):
        expected = log_posterior(1.4, 1.3, data) - log_posterior(1, 2, data)
        ratio = textbook.accept_proposal(1.4, 1.3, 1, 2, (1, 2), (0, 3), data)
        assert ratio == pytest.approx(expected, rel=1e-12)
        assert textbook.accept_proposal(1.4, 0, 1, 2, (1, 2), (0, 3), data) == -np.inf


def test_get_trace_records_its_start_and_its_rejections(observations, capsys):
    trace = textbook.get_trace(observations, 200_000, rng=0)
    assert "100%" in capsys.readouterr().err
    assert list(trace) == ["mean", "std"]
    assert (len(trace["mean"]), trace["mean"][0], trace["std"][0]) == (200_001, 1, 2)
    assert 0.005 < np.mean(np.diff(trace["mean"]) != 0) < 0.015
    for name, mean, sd in zip(trace, NORMAL_MEANS, NORMAL_SDS, strict=True):
        z = (trace[name][None, 1000:] - mean) / sd
        assert mean_error(z, 0, least_effective=400) < 4
        assert mean_error(z**2, 1, least_effective=400) < 4
    assert_array_equal(textbook.get_trace(observations, rng=0)["std"], trace["std"][:5001])
