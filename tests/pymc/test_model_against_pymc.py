"""Holds a model's methods, and the functions of models, to real PyMC."""

import importlib
import inspect
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import priory.pymc as ours
from tests.pymc.against_pymc import real_pymc

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore")]

X = np.array([0.3, -1.2, 0.8, 2.0])
Y = np.array([1.1, -0.7, 1.9, 3.2])


def module(pm, name):
    return importlib.import_module(f"{pm.__name__}.{name}")


def varied(pm):
    """Nesting, each kind of transform, random bounds, a discrete unknown and an observed parent."""
    ordered = pm.distributions.transforms.ordered
    with pm.Model(coords={"k": ["a", "b", "c"]}) as model:
        x = pm.Data("x", X, dims="row")
        with pm.Model("top"):
            scale = pm.Gamma("scale", 3, 2)
        inside = pm.Uniform("inside", -1, scale)
        shares = pm.Dirichlet("shares", np.array([2.0, 3, 4]), dims="k")
        cuts = pm.Normal("cuts", 0, 2, shape=2, transform=ordered, initval=np.array([-1.0, 1]))
        count = pm.Poisson("count", 3 * scale)
        mean = pm.Deterministic("mean", inside * x + cuts[0] + shares[1] * count, dims="row")
        y = pm.Normal("y", mean, scale, observed=pm.Data("seen", Y, dims="row"), dims="row")
        pm.Normal("after", y.sum(), 2, initval=5.0)
        pm.Potential("penalty", -(cuts**2))
    return model


def small(pm):
    with pm.Model() as model:
        slope, sigma = pm.Normal("slope", 0, 3), pm.HalfNormal("sigma", 2)
        share = pm.Beta("share", 2, 3)
        mean = pm.Deterministic("mean", slope * pm.Data("x", X) + share)
        pm.Normal("y", mean, sigma, observed=Y)
    return model


@pytest.fixture(scope="module")
def libraries():
    return ours, real_pymc()


@pytest.fixture(scope="module")
def models(libraries):
    return [varied(pm) for pm in libraries]


def moved(point):
    rng = np.random.default_rng(0)
    return {k: x + (rng.normal(size=x.shape) if x.dtype == float else 1) for k, x in point.items()}


def assert_same(found, wanted, rtol=1e-6):
    if isinstance(wanted, dict):
        assert list(found) == list(wanted)
        found, wanted = list(found.values()), list(wanted.values())
    if not isinstance(wanted, list):
        found, wanted = [found], [wanted]
    for a, b in zip(found, wanted, strict=True):
        assert (np.shape(a), np.asarray(a).dtype.kind) == (np.shape(b), np.asarray(b).dtype.kind)
        assert_allclose(a, b, rtol=rtol, atol=rtol / 10)


def test_the_registries(models):
    found, wanted = models
    for name in [
        *("free_RVs", "observed_RVs", "basic_RVs", "unobserved_RVs", "deterministics"),
        *("potentials", "data_vars", "value_vars", "continuous_value_vars"),
        *("discrete_value_vars", "unobserved_value_vars", "rvs_to_values", "rvs_to_transforms"),
    ]:
        assert [x.name for x in getattr(found, name)] == [x.name for x in getattr(wanted, name)]
    assert list(found.named_vars) == list(wanted.named_vars)
    assert found.named_vars_to_dims == wanted.named_vars_to_dims
    assert found.eval_rv_shapes() == wanted.eval_rv_shapes()
    lengths = [{dim: x.eval() for dim, x in model.dim_lengths.items()} for model in models]
    assert_same(*lengths)


def test_the_log_density(models):
    assert_same(*(model.initial_point() for model in models))
    point = moved(models[0].initial_point())
    assert_same(*(model.point_logps(point, round_vals=10) for model in models))
    for options in ({}, {"sum": False}, {"sum": False, "jacobian": False}):
        assert_same(*(model.compile_logp(**options)(point) for model in models))
    assert_same(*(model.compile_dlogp()(point) for model in models))

    def parts(m):
        outs = [m.varlogp, m.varlogp_nojac, m.datalogp, m.observedlogp, m.potentiallogp]
        return m.compile_fn(outs + m.unobserved_value_vars, inputs=m.value_vars)(point)

    assert_same(*map(parts, models))


def test_the_mode_and_the_hessian(libraries):
    pair = [(pm, small(pm)) for pm in libraries]
    assert_same(*(pm.find_MAP(model=m, progressbar=False) for pm, m in pair), rtol=2e-3)
    point = moved(pair[0][1].initial_point())
    assert_same(*(pm.find_hessian(point, [m.sigma, m.share], m) for pm, m in pair))


def test_the_diagram_and_the_text(libraries, models):
    pytest.importorskip("graphviz")
    for chosen in (None, ["mean"], ["seen"]):
        graphs = [
            module(pm, "model_graph").ModelGraph(m) for pm, m in zip(libraries, models, strict=True)
        ]
        found, wanted = (dict(graph.make_compute_graph(chosen)) for graph in graphs)
        assert found == wanted
    found, wanted = (re.findall(r"[\w&:]+", model.to_graphviz().source) for model in models)
    assert sorted(word for word in found if word != "graph") == sorted(wanted)
    found, wanted = (small(pm).str_repr().splitlines() for pm in libraries)
    for name in ("slope ~", "sigma ~", "share ~", "y ~ Normal"):
        assert [x.strip() for x in found if name in x] == [x.strip() for x in wanted if name in x]


def test_models_that_are_made_from_others(libraries):
    def changed(pm):
        conditioning = module(pm, "model.transform.conditioning")
        model = small(pm)
        yield pm.do(model, {"slope": 2.0})
        yield pm.do(model, {"slope": 3 * model["share"]})
        yield pm.do(model, {"mean": Y + 1}, prune_vars=True)
        yield pm.observe(model, {"sigma": 0.7, "y": Y[::-1].copy()})
        yield conditioning.remove_value_transforms(model, ["share"])

    for found, wanted in zip(*map(changed, libraries), strict=True):
        for name in ("free_RVs", "observed_RVs", "deterministics", "data_vars"):
            assert {x.name for x in getattr(found, name)} == {x.name for x in getattr(wanted, name)}
        point = {name: x + 0.1 for name, x in found.initial_point().items()}
        assert_same(found.compile_logp()(point), wanted.compile_logp()(point))


@pytest.mark.parametrize(
    "name",
    [
        *("Data", "Deterministic", "Potential", "set_data", "do", "observe", "find_MAP"),
        *("find_hessian", "find_constrained_prior", "model_to_graphviz", "model_to_networkx"),
        *("Model.logp", "Model.dlogp", "Model.d2logp", "Model.add_coord", "Model.set_dim"),
        *("Model.set_data", "Model.debug", "Model.point_logps", "Model.initial_point"),
    ],
)
def test_every_argument_is_taken(libraries, name):
    def arguments(owner):
        for part in name.split("."):
            owner = getattr(owner, part)
        every = inspect.signature(owner).parameters.values()
        return {x.name for x in every if x.kind not in (x.VAR_KEYWORD, x.VAR_POSITIONAL)}

    found, wanted = map(arguments, libraries)
    assert wanted - found <= {"backend", "compile_kwargs", "use_hess", "use_hessp"}
