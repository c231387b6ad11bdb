"""Nameless variables, chosen transforms, initial values and `total_size`."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import priory
import priory.pymc as pm

ordered = pm.distributions.transforms.ordered


def test_a_nameless_variable_is_one_draw_wherever_it_is_used():
    x = pm.Normal.dist(0, 1, shape=3)
    twice, once, other = pm.draw([x + x, x, pm.Normal.dist(0, 1, shape=3)], 4, random_seed=0)
    assert_allclose(twice, 2 * once)
    assert not np.isclose(once, other).any()


def test_size_leaves_out_the_event():
    assert pm.draw(pm.Dirichlet.dist([1, 1, 1], size=2)).shape == (2, 3)
    with pytest.raises(ValueError, match="both shape and size"):
        pm.Normal.dist(shape=2, size=2)
    with pytest.raises(TypeError, match="takes no observed="):
        pm.Normal.dist(observed=1)


def test_a_chosen_transform_leaves_the_target_on_the_users_scale():
    with pm.Model() as model:
        pm.HalfNormal("s", shape=2, transform=ordered)
    target = pickle.loads(pickle.dumps(model.target()))
    assert target.log_density([1, 2]) == pytest.approx(stats.halfnorm.logpdf([1, 2]).sum())
    assert target.log_density([2, 1]) == -np.inf
    with pytest.raises(ValueError, match=r"from s\[0\] on that their transform cannot reach"):
        priory.nuts(target, [2, 1])


def test_a_transform_that_depends_on_another_variable():
    """Two uniforms below b, in order: the order halves the mass whatever b is."""
    with pm.Model():
        b = pm.Gamma("b", 20, 10)
        pm.Uniform("u", 0, b, shape=2, transform=ordered)
        result = pm.sample(2000, random_seed=0, target_accept=0.95)
    table = result.summary()
    assert np.all(np.abs(table["mean"] - [2, 2 / 3, 4 / 3]) < 4 * table["mcse_mean"])


def test_a_laplace_fit_keeps_its_transform_or_says_that_a_file_cannot(tmp_path):
    with pm.Model() as model:
        pm.Normal("x", [-1, 1], 1, transform=ordered)
    fit = pickle.loads(pickle.dumps(priory.laplace(model.target())))
    assert np.all(np.diff(fit.sample(100, rng=0)) > 0)
    with pytest.raises(ValueError, match=r"cannot hold the transform of x\[0\]"):
        fit.save(tmp_path / "fit.npz")


def test_initial_values():
    with pm.Model() as model:
        a = pm.Normal("a", 50, 0.01, initval="prior")
        pm.Normal("b", initval=2 * a)
        pm.Uniform("c", 0, a, initval=10)
    a, b, share = model._start(rng=0)
    assert 0 < abs(a - 50) < 0.05
    assert_allclose([b, share], [2 * a, 10 / a])
    with pytest.raises(ValueError, match="'a' has initval='median'"):
        model._start({"a": "median"})


def test_a_start_that_the_transform_cannot_reach_is_named():
    with pm.Model(), pytest.raises(ValueError, match="'x' starts at .* transform cannot reach"):
        (pm.Normal("x", shape=2, transform=ordered, initval=[1, 0]), pm.sample())


@pytest.mark.parametrize(("total", "weight"), [(20, 10), ([None, 12], 4), ([4, ..., 9], 6)])
def test_total_size_weights_the_likelihood(total, weight):
    y = np.arange(6.0).reshape(2, 3)
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), observed=y, total_size=total)
    assert model.target().log_density([1]) == pytest.approx(weight * stats.norm.logpdf(y, 1).sum())
