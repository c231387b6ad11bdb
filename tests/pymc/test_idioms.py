"""Ways in which people's notebooks use PyMC, each against its exact answer."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priory.pymc as pm
from priory import pytensor
from priory.pymc.exceptions import ImputationWarning, ShapeWarning

ROWS = np.array([-1.0, 0.5, 2.0, 3.0])


def generative(labels):
    with pm.Model(coords={"row": labels}) as model:
        x = pm.Normal("x", dims="row")
        mean = pm.Deterministic("mean", pm.Normal("slope") * x, dims="row")
        pm.Normal("y", mean, dims="row")
    return model


def test_a_model_of_one_row_is_observed_with_many():
    model = generative([0])
    seen = pm.observe(model, {"x": ROWS, "y": 2 * ROWS})
    seen.set_dim("row", 4, coord_values=list("abcd"))
    exact = 2 * (ROWS @ ROWS) / (ROWS @ ROWS + 1)
    assert_allclose(pm.find_MAP(model=seen)["mean"], exact * ROWS, rtol=1e-5)
    assert (seen.coords["row"], model.coords["row"]) == (tuple("abcd"), (0,))


def test_an_intervention_resizes_its_dimension():
    done = pm.do(generative([0]), {"x": ROWS, "slope": 3})
    assert_array_equal(done["mean"].eval(), 3 * ROWS)
    assert pm.draw(done["y"]).shape == (4,)


@pytest.mark.parametrize("change", [pm.do, pm.observe])
def test_resizing_says_that_labels_are_lost(change):
    with pytest.warns(ShapeWarning, match="'row' from 2 to 4"):
        changed = change(generative(["a", "b"]), {"x": ROWS})
    assert changed.coords["row"] == (0, 1, 2, 3)


def test_imputed_entries_of_a_row_are_not_called_stale():
    with pm.Model():
        with pytest.warns(ImputationWarning):
            pm.MvNormal("y", pm.Normal("mu", size=2), np.eye(2), observed=[[np.nan, 1], [2, 3]])
        point = {"mu": np.zeros(2), "y_unobserved": np.array([7.0])}
        assert pm.sample_posterior_predictive([point])["y"][0, 0, 0] == 7


def test_a_sparse_design_matrix():
    design = scipy.sparse.random(4, 3, density=0.5, format="csr", random_state=0)
    with pm.Model() as model:
        weights = pm.Flat("weights", shape=3)
        matrix = pytensor.sparse.as_sparse_or_tensor_variable(design)
        pm.Normal("y", pytensor.sparse.dot(matrix, weights), observed=ROWS)
    exact = stats.norm.logpdf(ROWS, design @ ROWS[:3]).sum()
    assert_allclose(model.compile_logp()({"weights": ROWS[:3]}), exact)
    assert_allclose(pytensor.sparse.sp_sum(design, axis=0).eval(), design.toarray().sum(axis=0))
    assert_array_equal(pytensor.sparse.transpose(design).eval(), design.toarray().T)
    with pytest.raises(ValueError, match="the limit is"):
        pytensor.sparse.as_sparse_variable(scipy.sparse.coo_matrix((10**6, 10**6)))


def test_older_spellings():
    from priory.pytensor.tensor.var import TensorVariable

    with pm.Model() as model:
        x = pm.Normal("x", initval=2.0)
        pm.Normal("y", x, observed=ROWS)
        drawn = pm.sample_posterior_predictive([{"x": 0.0}] * 3, keep_size=True)
        with pytest.raises(pm.UnsupportedError, match="keep_size"):
            pm.sample_posterior_predictive([{"x": 0.0}], keep_size=False)
    assert drawn["y"].shape == (3, 4)
    assert isinstance(x, TensorVariable)
    assert model.initial_values[x] == 2


def test_a_module_that_is_left_out_imports_and_gives_the_way_round():
    from priory.pymc import dims
    from priory.pymc.ode import DifferentialEquation

    with pytest.raises(pm.UnsupportedError, match=r"DifferentialEquation.*scan"):
        DifferentialEquation(func=None, times=ROWS, n_states=1, n_theta=1)
    with pytest.raises(pm.UnsupportedError, match=r"dims\.Normal.*dims="):
        dims.Normal("x")
