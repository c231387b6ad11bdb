"""Every scalar distribution against real PyMC.

Where the two differ, SciPy or quadrature decides. PyMC takes the log of a cdf that has underflowed,
or of a density that has (SkewNormal, Rice, the ordered ones). It replaces an ExGaussian by a normal
where nu < sigma / 20, and gives NaN or +inf at some ends of a support.
"""

from functools import partial

import numpy as np
import pytest

import priory.pymc as pm
from tests.pymc.against_pymc import compare, compare_signature, is_pymc_5, real_pymc
from tests.pymc.scalar_table import TABLE, exact_log_density, exact_tails

pytestmark = pytest.mark.long

IMPROPER, LEFT_OUT = ["Flat", "HalfFlat"], ["PolyaGamma"]
NAMES = sorted({case.name for case in TABLE}) + IMPROPER + LEFT_OUT
NEW_START_IN_6 = {"Rice", "SkewStudentT", "Wald"}


def test_the_table_has_every_scalar_distribution():
    modules = real_pymc().distributions
    assert set(NAMES) == {*modules.continuous.__all__, *modules.discrete.__all__, "DiracDelta"}


@pytest.mark.parametrize("name", NAMES)
def test_a_signature(name):
    compare_signature(name)
    theirs = getattr(real_pymc(), name)
    for family in ("Continuous", "Discrete"):
        if issubclass(theirs, getattr(real_pymc(), family)):
            assert issubclass(getattr(pm, name), getattr(pm, family))


def arbiters(case):
    exact = {
        "logp": partial(exact_log_density, case),
        "logcdf": lambda x, **parameters: exact_tails(case, x, **parameters)[0],
        "icdf": lambda share, **parameters: case.twin(**parameters).ppf(share),
    }
    if case.name == "VonMises":  # the same angle, within the support
        exact["support_point"] = lambda _, mu, kappa: np.angle(np.exp(1j * mu))
    return exact


@pytest.mark.parametrize("case", TABLE, ids=str)
def test_a_distribution(case):
    skip = ["support_point"] if case.name in NEW_START_IN_6 and is_pymc_5() else []
    if case.name == "LogitNormal":  # PyMC samples it with no transform
        skip.append("transform")
    compare(
        case.build,
        case.parameters,
        case.points.values,
        edges=case.points.edges,
        invalid=case.invalid,
        fixed=("x_points", "pdf_points"),
        skip=skip,
        exact=arbiters(case),
    )


@pytest.mark.parametrize("name", IMPROPER)
def test_an_improper_distribution(name):
    compare(lambda pm: getattr(pm, name).dist(shape=2), [{}], [[0.3, 9.0]], edges=[[-1.0, np.inf]])


def test_a_point_mass_at_a_float():
    compare(lambda pm, c: pm.DiracDelta.dist(c), [{"c": 2.5}], [1.0], edges=[2.5, 3.0])


@pytest.mark.parametrize("option", ["shape", "size"])
def test_parameters_broadcast(option):
    compare(
        lambda pm, **parameters: pm.OrderedProbit.dist(**parameters, **{option: (4, 2, 3)}),
        [{"eta": [0.1, 1.0, -2.0], "cutpoints": [[[0.0, 1.0]], [[-1.0, 3.0]]], "sigma": 2.0}],
        [np.arange(24).reshape(4, 2, 3) % 3],
    )


X, Y = np.array([0.3, 1.0, 2.5, 9.0]), np.array([0.1, 0.7, 2.0, 4.0])
CALLS = {
    **dict.fromkeys(["logpow", "binomln", "betaln"], (X, Y)),
    **dict.fromkeys(["factln", "std_cdf", "rho2sigma", "sigma2rho", "i0e", "i1e"], (X,)),
    **dict.fromkeys(["normal_lcdf", "normal_lccdf", "zvalue"], (X, Y, -20 * X)),
    "log_diff_normal_cdf": (1.0, Y, 30 * X, 30 * Y),
    "multigammaln": (2.5, 3),
    "log_i0": (np.array([0.3, 1.0, 90.0]),),  # PyMC's series is rough around 5
    "check_icdf_value": (X, Y),
    "check_parameters": (X, X > 0, np.array(True)),
}


def test_the_pieces_of_densities():
    pytensor, pt = map(pytest.importorskip, ("pytensor", "pytensor.tensor"))

    from priory.pymc.distributions import dist_math

    theirs = real_pymc().distributions.dist_math
    calls = [(name, arguments, {}) for name, arguments in CALLS.items()]
    calls += [("log_normal", (X, 1.0), {key: Y.copy()}) for key in ("sigma", "w", "rho", "tau")]
    calls += [("logpow", (np.zeros(3), np.array([-1.0, 0, 1])), {})]
    for name, arguments, options in calls:
        found = getattr(dist_math, name)(*arguments, **options).eval()
        with pytensor.config.change_flags(cast_policy="numpy+floatX"):
            wanted = getattr(theirs, name)(*map(pt.as_tensor, arguments), **options)
        wanted = wanted.eval(mode="FAST_COMPILE")
        np.testing.assert_allclose(found, wanted, 1e-6, err_msg=name)
