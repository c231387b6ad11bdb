"""Every scalar distribution against SciPy, quadrature, differences and its own draws."""

import pickle
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose

import priory.pymc as pm
from tests.pymc.against_density import check_draws
from tests.pymc.against_pymc import assert_is_slope, compiled_sum, split_floats
from tests.pymc.scalar_table import TABLE, exact_log_density, exact_tails

every_case = pytest.mark.parametrize("case", TABLE, ids=str)
FIXED = "x_points", "pdf_points"
NO_QUANTILE = """ExGaussian SkewNormal Wald Rice VonMises Binomial BetaBinomial HyperGeometric
Poisson NegativeBinomial"""


@every_case
def test_the_density_and_both_tails(case):
    points = [*case.points.values, *case.points.edges]
    for parameters in case.parameters:
        rv = pickle.loads(pickle.dumps(case.build(pm, **parameters)))
        finite = [x for x in points if np.isfinite(x)]
        expected = [exact_log_density(case, x, **parameters) for x in finite]
        assert_allclose(pm.logp(rv, finite).eval(), expected, 1e-9, 1e-12, err_msg=f"{parameters}")
        found = np.transpose([pm.logcdf(rv, points).eval(), pm.logccdf(rv, points).eval()])
        expected = [exact_tails(case, x, **parameters) for x in points]
        assert_allclose(found, expected, 1e-7, 1e-14, err_msg=f"{parameters}")
        assert np.isfinite(pm.logp(rv, rv.distribution.support_point()).eval())


@every_case
def test_a_quantile_inverts_the_cdf(case):
    shares = np.array([1e-6, 0.013, 0.31, 0.5, 0.77, 1 - 1e-4])
    for parameters in case.parameters:
        rv = case.build(pm, **parameters)
        if case.name in NO_QUANTILE.split():
            with pytest.raises(pm.UnsupportedError, match="inverse cdf"):
                pm.icdf(rv, shares)
            continue
        x = pm.icdf(rv, shares).eval()
        if rv.is_discrete:
            assert (pm.logcdf(rv, x - 1).eval() < np.log(shares)).all()
            assert (pm.logcdf(rv, x).eval() >= np.log(shares) - 1e-12).all()
            continue
        assert_allclose(np.exp(pm.logcdf(rv, x).eval()), shares, 1e-6)
        assert_allclose(np.exp(pm.logccdf(rv, x).eval()), 1 - shares, 1e-6)
        ends = [end.eval() for end in rv.distribution.support.ends()]
        assert_allclose(pm.icdf(rv, [0, 1, 2]).eval(), [*ends, np.nan], 1e-7)


@every_case
@pytest.mark.long
def test_the_compiled_survival_and_its_gradient(case):
    """This is what a censored or truncated model runs."""
    programs = {}
    for parameters in case.parameters:
        held, free = split_floats(parameters, FIXED)
        if repr(held) not in programs:
            programs[repr(held)] = compiled_sum(pm.logccdf, case.build, held, free, ())
        program, rv = programs[repr(held)], case.build(pm, **parameters)
        values = case.points.values
        for x, expected in zip(values, pm.logccdf(rv, values).eval(), strict=True):
            point = np.concatenate([[x], *map(np.ravel, free.values())], dtype=float)
            found, slope = program.value_and_gradient(point)
            assert_allclose(found, expected, 1e-9, 1e-14, err_msg=f"{point}")
            for i in range(rv.is_discrete, point.size if np.isfinite(found) else 0):
                assert_is_slope(program.log_density, point, i, slope[i], f"entry {i} at {point}")


@every_case
def test_the_draws(case):
    """Where the sets of parameters stack, they are drawn as one batch."""
    sets = case.parameters
    if case.name != "Interpolated":
        sets = [{key: np.array([each[key] for each in sets]) for key in sets[0]}]
    for parameters in sets:
        check_draws(case.build(pm, **parameters))


@every_case
def test_results_take_the_shape_of_the_batch(case):
    rv = case.build(pm, **case.parameters[0], shape=(2, 1))
    values = case.points.values[:2]
    for function in (pm.logp, pm.logcdf, pm.logccdf):
        assert function(rv, values).eval().shape == (2, 2)
    with suppress(pm.UnsupportedError):
        assert pm.icdf(rv, [0.1, 0.2]).eval().shape == (2, 2)
