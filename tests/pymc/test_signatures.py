"""Each distribution shows its real parameters, and the density in its docstring is the true one."""

import importlib
import inspect
import pickle
import pkgutil
import pydoc
import re
import textwrap

import numpy as np
import pytest
from numpy.testing import assert_allclose
from numpydoc.docscrape import NumpyDocString
from scipy import special

import priory.pymc as pm
from priory.pymc._exports import DISTRIBUTIONS
from tests.helpers import python

SHARED = [
    *("shape", "size", "dims", "observed", "initval", "testval"),
    *("transform", "default_transform", "total_size", "model"),
]
NOT_DISTRIBUTIONS = {"Continuous", "Discrete", "Distribution"}
FUNCTIONS = {"Bound", "Simulator", "WishartBartlett"}
NAMES = sorted(DISTRIBUTIONS.keys() - NOT_DISTRIBUTIONS - FUNCTIONS)


def documented(thing, section):
    return NumpyDocString(inspect.getdoc(thing))[section]


def names_in(entries):
    return [name.lstrip("*") for entry in entries for name in entry.name.split(", ")]


def test_help_shows_a_normals_parameters():
    own = "mu=0, sigma=None, tau=None, sd=None, *, shape=None, size=None"
    assert str(inspect.signature(pm.Normal.dist)) == f"({own})"
    shown = pydoc.render_doc(pm.Normal, renderer=pydoc.plaintext)
    assert re.search(r"Normal\([\s|]*name,[\s|]*mu=0,[\s|]*sigma=None", shown)
    assert "observed : array_like" in shown


@pytest.mark.parametrize("name", NAMES)
def test_a_class_takes_a_name_then_what_dist_does_then_the_shared_keywords(name):
    kind = getattr(pm, name)
    of_class = dict(inspect.signature(kind).parameters)
    of_class.pop("store_in_trace", None)  # LKJCholeskyCov's, which needs a model
    of_dist = inspect.signature(kind.dist).parameters
    assert list(of_dist)[-2:] == ["shape", "size"]
    assert list(of_class) == ["name", *list(of_dist)[:-2], *SHARED]
    assert all(of_class[key] == parameter for key, parameter in of_dist.items())


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_has_a_meaning(name):
    kind = getattr(pm, name)
    assert documented(kind, "Other Parameters") == documented(pm.Normal, "Other Parameters")
    for thing in (kind, kind.dist):
        entries = documented(thing, "Parameters") + documented(thing, "Other Parameters")
        assert names_in(entries) == list(inspect.signature(thing).parameters)
        assert all(entry.type and entry.desc for entry in entries)


def test_a_subclass_keeps_its_own_dist_and_its_name():
    class Doubled(pm.Normal):
        """Twice as far out."""

        @classmethod
        def dist(cls, mu):
            return super().dist(2 * mu)

    assert Doubled.dist(3).kind == "Doubled"
    assert pm.icdf(Doubled.dist(3), 0.5).eval() == 6
    assert inspect.signature(Doubled) == inspect.signature(pm.Normal)


def test_dist_can_be_pickled():
    assert pickle.loads(pickle.dumps(pm.Normal.dist)) == pm.Normal.dist


def test_python_may_strip_the_docstrings():
    script = """
import inspect, priory.pymc as pm
pm.gp.cov.ExpQuad(1, 1), pm.LKJCorr.dist(2, 1)
print(inspect.signature(pm.Poisson.dist))
"""
    assert python("-OO", "-c", script).strip() == "(mu, *, shape=None, size=None)"


def test_every_class_that_is_written_is_named_in_the_table():
    written = set()
    for found in pkgutil.iter_modules(pm.distributions.__path__):
        module = importlib.import_module(f"priory.pymc.distributions.{found.name}")
        for name, thing in vars(module).items():
            if inspect.isclass(thing) and "distribution_from" in vars(thing):
                written.add(name)
    public = {name for name in written - {"Variable"} if not name.startswith("_")}
    assert len(public) > 70
    assert public <= DISTRIBUTIONS.keys()


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_one_entry_exports_a_name_everywhere(name):
    home = importlib.import_module(DISTRIBUTIONS[name])
    for module in (home, pm.distributions, pm):
        assert name in module.__all__
        assert getattr(module, name) is getattr(home, name)
    assert getattr(home, name).__module__.startswith("priory.pymc.")


def pdf(rv, x):
    return np.exp(pm.logp(rv, x).eval())


# What the formulas in the docstrings are written in. NumPy has the rest.
NOTATION = {
    "B": special.beta,
    "I0": special.i0,
    "Phi": special.ndtr,
    "cdf": lambda rv, x: np.exp(pm.logcdf(rv, x).eval()),
    "choose": special.comb,
    "det": np.linalg.det,
    "expand_packed_triangular": lambda n, x: pm.expand_packed_triangular(n, x).eval(),
    "factorial": special.factorial,
    "gamma": special.gamma,
    "inv": np.linalg.inv,
    "multigamma": lambda a, n: np.exp(special.multigammaln(a, n)),
    "pdf": pdf,
    "pmf": pdf,
    "sigmoid": special.expit,
} | {name: getattr(pm, name).dist for name in NAMES}

MEAN = np.array([0.4, -1.1])
COVARIANCE = np.array([[1.3, 0.4], [0.4, 0.8]])
LARGER = np.eye(3) + 0.3
SHARES = np.array([0.2, 0.5, 0.3])
PATH = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
CUTPOINTS = np.array([-0.8, 0.9])
START = pm.Laplace.dist(0.2, 1.5)
VECTOR_WALK = {"mu": MEAN, "init_dist": pm.MvNormal.dist(0, np.eye(2)), "steps": 3}

# A parameter has the value here unless a distribution has its own below.
USUAL = {
    **{"mu": 0.7, "sigma": 1.3, "nu": 4.5, "alpha": 2.2, "beta": 1.6, "a": 1.8, "b": 2.7},
    **{"lam": 1.9, "kappa": 1.4, "s": 0.6, "m": 1.2, "c": 1, "lower": -1, "upper": 3},
    **{"n": 7, "p": 0.35, "q": 0.8, "psi": 0.6, "eta": 1.7, "cutpoints": CUTPOINTS},
    **{"init_dist": START, "steps": 4},
}
# The parameters that take their usual values, and then the others.
CASES = {
    "AR": ("sigma init_dist steps", {"rho": np.array([0.5, -0.2])}),
    "AsymmetricLaplace": ("kappa mu b", {}),
    "Bernoulli": ("p", {}),
    "Beta": ("alpha beta", {}),
    "BetaBinomial": ("alpha beta n", {}),
    "Binomial": ("n p", {}),
    "CAR": ("mu", {"W": PATH, "alpha": 0.6, "tau": 1.4}),
    "Categorical": ("", {"p": SHARES}),
    "Cauchy": ("alpha beta", {}),
    "Censored": ("", {"dist": START, "lower": -0.3, "upper": 0.9}),
    "ChiSquared": ("nu", {}),
    "CustomDist": ("", {"logp": lambda x: -(x**2)}),
    "DiracDelta": ("c", {}),
    "Dirichlet": ("", {"a": 7 * SHARES}),
    "DirichletMultinomial": ("n", {"a": 7 * SHARES}),
    "DiscreteUniform": ("lower upper", {}),
    "DiscreteWeibull": ("q beta", {}),
    "EulerMaruyama": (
        "init_dist steps",
        {"dt": 0.3, "sde_fn": lambda x, rate: (-rate * x, 0.7), "sde_pars": (1.2,)},
    ),
    "ExGaussian": ("mu sigma nu", {}),
    "Exponential": ("lam", {}),
    "Flat": ("", {}),
    "GARCH11": ("steps", {"omega": 0.4, "alpha_1": 0.3, "beta_1": 0.5, "initial_vol": 1.2}),
    "Gamma": ("alpha beta", {}),
    "GaussianRandomWalk": ("mu sigma init_dist steps", {}),
    "Geometric": ("p", {}),
    "Gumbel": ("mu beta", {}),
    "HalfCauchy": ("beta", {}),
    "HalfFlat": ("", {}),
    "HalfNormal": ("sigma", {}),
    "HalfStudentT": ("nu sigma", {}),
    "HurdleGamma": ("psi alpha beta", {}),
    "HurdleLogNormal": ("psi mu sigma", {}),
    "HurdleNegativeBinomial": ("psi mu alpha", {}),
    "HurdlePoisson": ("psi mu", {}),
    "HyperGeometric": ("n", {"N": 15, "k": 6}),
    "ICAR": ("sigma", {"W": PATH, "zero_sum_stdev": 0.4}),
    "Interpolated": ("", {"x_points": [0, 1, 3], "pdf_points": [1, 5, 2]}),
    "InverseGamma": ("alpha beta", {}),
    "KroneckerNormal": ("mu sigma", {"covs": [COVARIANCE, LARGER]}),
    "Kumaraswamy": ("a b", {}),
    "LKJCholeskyCov": ("eta", {"n": 3, "sd_dist": pm.Gamma.dist(3, 2), "compute_corr": False}),
    "LKJCorr": ("eta", {"n": 4}),
    "Laplace": ("mu b", {}),
    "LogNormal": ("mu sigma", {}),
    "Logistic": ("mu s", {}),
    "LogitNormal": ("mu sigma", {}),
    "MatrixNormal": ("mu", {"rowcov": COVARIANCE, "colcov": LARGER}),
    "Mixture": ("", {"w": [0.3, 0.7], "comp_dists": [START, pm.Exponential.dist(2)]}),
    "Moyal": ("mu sigma", {}),
    "Multinomial": ("n", {"p": SHARES}),
    "MvGaussianRandomWalk": ("", VECTOR_WALK | {"cov": COVARIANCE}),
    "MvNormal": ("", {"mu": MEAN, "cov": COVARIANCE}),
    "MvStudentT": ("nu", {"mu": MEAN, "scale": COVARIANCE}),
    "MvStudentTRandomWalk": ("nu", VECTOR_WALK | {"scale": COVARIANCE}),
    "NegativeBinomial": ("mu alpha", {}),
    "Normal": ("mu sigma", {}),
    "NormalMixture": ("sigma", {"w": SHARES, "mu": [-1, 0, 2]}),
    "OrderedLogistic": ("cutpoints", {"eta": 0.2}),
    "OrderedMultinomial": ("eta cutpoints n", {}),
    "OrderedProbit": ("cutpoints sigma", {"eta": 0.2}),
    "Pareto": ("alpha m", {}),
    "Poisson": ("mu", {}),
    "RandomWalk": ("init_dist steps", {"innovation_dist": pm.Gumbel.dist(0, 1)}),
    "Rice": ("nu sigma", {}),
    "SkewNormal": ("alpha mu sigma", {}),
    "SkewStudentT": ("a b mu sigma", {}),
    "StickBreakingWeights": ("alpha", {"K": 3}),
    "StudentT": ("nu mu sigma", {}),
    "Triangular": ("lower upper", {"c": 0.6}),
    "Truncated": ("lower upper", {"dist": START}),
    "TruncatedNormal": ("mu sigma lower upper", {}),
    "Uniform": ("lower upper", {}),
    "VonMises": ("mu kappa", {}),
    "Wald": ("mu lam alpha", {}),
    "Weibull": ("alpha beta", {}),
    "Wishart": ("nu", {"V": COVARIANCE}),
    "ZeroInflatedBinomial": ("psi n p", {}),
    "ZeroInflatedNegativeBinomial": ("psi mu alpha", {}),
    "ZeroInflatedPoisson": ("psi mu", {}),
    "ZeroSumNormal": ("sigma", {"n_zerosum_axes": 2, "support_shape": (3, 4)}),
}
WITH_NO_DRAWS = {
    "CustomDist": [-0.4, 1.1],
    "Flat": [-0.4, 1.1],
    "HalfFlat": [0.4, 1.1],
    "ICAR": [SHARES, SHARES**2],
}


def compare_with_formula(name, docstring):
    usual, others = CASES[name]
    parameters = {key: USUAL[key] for key in usual.split()} | others
    rv = getattr(pm, name).dist(**parameters)
    points = WITH_NO_DRAWS.get(name) or pm.draw(rv, draws=8, random_seed=0)

    heading, formula = re.search(r"(?s)\nSupport: (.+?)::\n\n(.+?)\n\n", docstring).groups()
    program = textwrap.dedent(formula).replace("f(x) =", "density =")
    written = []
    for x in points:
        names = vars(np) | NOTATION | parameters | {"x": x, "dist_params": ()}
        exec(program, names)
        written.append(names["density"])
    ratios = np.array(written) / pdf(rv, np.array(points))
    is_proportional = "up to a constant" in " ".join(heading.split())
    assert_allclose(ratios, ratios[0] if is_proportional else 1, rtol=1e-9)


def test_every_distribution_has_a_case():
    assert set(NAMES) - CASES.keys() == {"DensityDist", "Lognormal", "PolyaGamma"}


@pytest.mark.parametrize("name", CASES)
def test_the_documented_density_is_the_true_one(name):
    compare_with_formula(name, inspect.getdoc(getattr(pm, name)))


def test_a_wrong_formula_is_found():
    with pytest.raises(AssertionError):
        compare_with_formula("Normal", inspect.getdoc(pm.Normal).replace("2 * pi", "pi"))
