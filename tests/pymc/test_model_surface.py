"""Models as containers: nesting, dimensions, data, printed forms and diagrams."""

import copy
import io
import pickle
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priory.pymc as pm
from priory import pytensor
from priory.pymc.model_graph import ModelGraph, NodeType


class Line(pm.Model):
    def __init__(self, x, name="", model=None):
        super().__init__(name, model=model)
        slope = pm.Normal("slope")
        self.noise = pm.HalfNormal("sigma")
        pm.Deterministic("mean", slope * x)


def regression():
    with pm.Model(coords={"group": ["a", "b"]}) as model:
        x = pm.Data("x", [1.0, 2.0, 3.0], dims="row")
        with pm.Model("prior"):
            effect = pm.Normal("effect", 0, 10, dims="group")
        sigma = pm.HalfNormal("sigma", 2.5)
        mean = pm.Deterministic("mean", effect[[0, 1, 1]] * x, dims="row")
        pm.Normal("y", mean, sigma, observed=pm.Data("seen", [1, 2, 4], dims="row"), dims="row")
        pm.Normal("spare", 2 * sigma, shape=(x.shape[0], 2))
        pm.Potential("penalty", -sigma)
    return model


def test_the_version_compares_with_pymcs():
    assert re.match(r"6\.\d+\.\d+\+priory$", pm.__version__)


def test_nested_models_prefix_names_once_and_share_what_they_hold():
    with pm.Model("a", coords={"k": [1, 2]}) as outer:
        top = pm.Normal("x")
        with pm.Model("b", coords={"j": "pq"}) as inner:
            x = pm.Normal("x", top, dims="k")
            pm.Deterministic(inner.name_for("d"), 2 * x)
            pm.Data("data", [1, 2], dims="j")
            assert pm.modelcontext(None) is pm.Model.get_context() is inner
        with pm.Model(model=None) as apart:
            pm.Normal("x")
        with pm.Model("b"), pytest.raises(ValueError, match="already has .*'a::b::x'"):
            pm.Normal("x")
    assert list(outer.named_vars) == ["a::x", "a::b::x", "a::b::d", "a::b::data"]
    assert [v.name for v in inner.free_RVs] == ["a::b::x"]
    assert list(apart.named_vars) == ["x"]
    assert inner["x"] is inner.x is outer["b::x"] is outer["a::b::x"] is x
    assert outer.x is top
    assert "b::d" in outer
    assert "d" not in outer
    assert (inner.parent, inner.root, inner.prefix, outer.isroot) == (outer, outer, "a::b", True)
    assert outer.named_vars_to_dims == {"a::b::x": ("k",), "a::b::data": ("j",)}
    assert outer.coords == inner.coords == {"k": (1, 2), "j": ("p", "q")}
    assert pm.Model.get_context(error_if_none=False) is None
    with pytest.raises(AttributeError, match="'absent'"):
        _ = outer.absent
    for call in (inner.target, inner.logp):
        with pytest.raises(ValueError, match="'a::b::x' uses 'a::x'.*does not hold"):
            call()


@pytest.mark.filterwarnings("ignore::priory.ConvergenceWarning")
def test_a_subclass_declares_in_its_constructor():
    with pm.Model() as model:
        first = Line(np.arange(3), "first", model)
        pm.Normal("y", first.mean, first.noise, observed=[0, 1, 2])
    assert list(model.initial_point()) == ["first::slope", "first::sigma_log__"]
    assert list(Line(1.0).named_vars) == ["slope", "sigma", "mean"]
    assert pm.Model.get_context(False) is None
    trace = pm.sample(20, chains=1, model=model, random_seed=0, progressbar=False, tune=200)
    assert_allclose(trace["first::mean"][:, 2], 2 * trace["first::slope"])


@pytest.mark.parametrize("how", ["pickle", "cloudpickle", "deepcopy", "copy"])
def test_a_copy_has_the_same_density_and_data_of_its_own(how):
    model = regression()
    point = {name: x + 0.3 for name, x in model.initial_point().items()}
    before = model.compile_logp()(point)
    if how.endswith("pickle"):
        other = pickle.loads(pytest.importorskip(how).dumps(model))
    else:
        other = getattr(copy, how)(model)
    assert other.str_repr() == model.str_repr()
    assert other.named_vars_to_dims == model.named_vars_to_dims
    assert_allclose(other.compile_logp()(point), before)
    other.set_data("x", [0, 0, 0])
    assert other.compile_logp()(point) != before
    assert model.compile_logp()(point) == before
    with other:
        pm.Normal("more", other["prior::effect"])


def test_an_inner_model_a_subclass_and_a_compiled_function_pickle():
    with pm.Model() as outer:
        inner = Line(2.0, "line", outer)
    function, point = outer.compile_dlogp(), {"line::slope": 3, "line::sigma_log__": 0}
    assert_allclose(function(point), [-3, 0])
    inner, function = pickle.loads(pickle.dumps((inner, function)))
    assert type(inner) is Line
    assert inner.noise is inner.root["line::sigma"]
    assert_allclose(function(point), [-3, 0])


def test_names_alone_do_not_make_an_expression_another_models():
    with pm.Model():
        data = pm.Data("x", [1.0, 2.0])
    with pm.Model() as model:
        mean = pm.Normal("a") * pytensor.shared(2.0, name="a") * data
        mean.name = "mean"
        pm.Normal("y", mean, observed=[2, 4])
    assert_allclose(pm.find_MAP(model=model)["a"], 20 / 21, rtol=1e-5)
    assert ModelGraph(model).make_compute_graph() == {"a": set(), "y": {"a"}}


def test_a_nameless_variable_can_be_drawn_but_has_no_density():
    with pm.Model() as model:
        pm.Normal("x", pm.Normal.dist(100, 1))
    assert pm.draw(model.x, random_seed=0) > 90
    for call in (model.target, model.logp, lambda: pm.sample(model=model)):
        with pytest.raises(ValueError, match=r"'x' depends on Normal.dist\(\).*no name"):
            call()


def test_register_rv():
    with pm.Model("m") as model:
        rv = pm.HalfNormal.dist(2)
        assert model.register_rv(rv, "s", initval=3) is rv
        model.register_rv(pm.Normal.dist(0, rv), "y", observed=[1.0, 2.0], dims="row")
        with pytest.raises(TypeError, match="what .dist"):
            model.register_rv(rv, "again")
    found = model.compile_logp(jacobian=False)(model.initial_point())
    assert_allclose(found, stats.halfnorm(0, 2).logpdf(3) + stats.norm(0, 3).logpdf([1, 2]).sum())


CLASHES = [
    lambda model: pm.Normal("city", dims="city"),
    lambda model: pm.Normal("city"),
    lambda model: pm.Normal("y", observed=[1, 2], dims="y"),
    lambda model: pm.Deterministic("city", pm.Normal("x")),
    lambda model: pm.Data("city", [0, 1], dims="city"),
    lambda model: (pm.Data("city", [0, 1, 1]), pm.Data("size", [3, 4], dims="city")),
    lambda model: (pm.Normal("x"), model.add_coord("x", [1])),
    lambda model: (pm.Normal("x"), pm.Data("data", [1], dims="x")),
    lambda model: pm.Normal("draw"),
]


@pytest.mark.parametrize("clash", CLASHES)
def test_a_variable_cannot_be_named_as_a_dimension(clash):
    model = pm.Model(coords={"city": ["a", "b"]})
    with model, pytest.raises(ValueError, match="both a variable and a dimension"):
        clash(model)


def test_a_dimension_is_added_again_only_with_the_same_labels():
    model = pm.Model(coords={"k": ["a", np.nan]}, coords_mutable={"t": range(2)})
    model.add_coord("k", pd.Index(["a", float("nan")]), mutable=True)
    model.add_coord("k", length=2)
    for wrong in ({"values": "ab"}, {"values": "a"}, {"length": 3}):
        with pytest.raises(ValueError, match="'k' already has"):
            model.add_coord("k", **wrong)
    assert model.coords["k"][0] == "a"
    for message, name, options in [
        ("needs either", "j", {}),
        ("cannot be named", "chain", {"length": 1}),
        ("2 labels and length=3", "j", {"values": "ab", "length": 3}),
    ]:
        with pytest.raises(ValueError, match=message):
            model.add_coord(name, **options)


def test_shapes_follow_dimensions():
    with pm.Model(coords={"k": "ab"}) as model:
        x = pm.Data("x", np.ones(3))
        model.add_coords({"n": None, "tied": None}, lengths={"n": 2, "tied": x.shape[0] + 1})
        pm.Dirichlet("w", pm.math.ones(model.dim_lengths["k"]), dims=("n", "k"))
        pm.Normal("z", dims="tied")
    function = model.compile_logp()
    function(model.initial_point())
    assert model.eval_rv_shapes() == {"w_simplex__": (2, 1), "w": (2, 2), "z": (4,)}
    model.dim_lengths["n"].set_value(5)
    model.set_dim("k", 3, "abc")
    x.set_value([1.0])
    assert model.eval_rv_shapes() == {"w_simplex__": (5, 2), "w": (5, 3), "z": (2,)}
    each = np.log(2) + np.log(3) + 3 * np.log(1 / 3)
    assert_allclose(function(model.initial_point()), 5 * each - np.log(2 * np.pi))
    with pytest.raises(ValueError, match="coord_values="):
        model.set_dim("k", 4)
    with pytest.raises(pm.ShapeError, match="length 4, and has 2 labels"):
        model.set_dim("k", 4, "ab")


def test_data_take_labels_from_keywords_pandas_and_xarray():
    xarray = pytest.importorskip("xarray")
    frame = pd.DataFrame([[1, 2.5]], pd.Index(["r"], name="row"), ["p", "q"])
    with pm.Model() as model:
        pm.Data("a", frame, dims=(None, "column"), infer_dims_and_coords=True)
        pm.MutableData("b", pd.Series([1, 2], [5, 6]), dims="t", export_index_as_coords=True)
        pm.ConstantData("c", [True], dims="u", coords={"u": ["only"]}, mutable=False)
        array = xarray.DataArray([[np.inf, 0]], {"w": ["y", "z"]}, ("v", "w"))
        pm.Data("d", array, infer_dims_and_coords=True)
        model.add_coord("copied", array["w"])
    assert model.coords == {
        "row": ("r",),
        "column": ("p", "q"),
        "t": (5, 6),
        "u": ("only",),
        "v": (0,),
        "w": ("y", "z"),
        "copied": ("y", "z"),
    }
    assert model.named_vars_to_dims["d"] == ("v", "w")
    assert [x.get_value().dtype.kind for x in model.data_vars] == list("fibf")


@pytest.mark.parametrize(
    "gappy",
    [[1, np.nan], np.ma.masked_equal([1, 9], 9), pd.Series([1, None], dtype="Int64")],
    ids=["list", "masked", "pandas"],
)
def test_only_placeholder_observations_may_have_gaps(gappy):
    with pm.Model():
        for kind in (ValueError, NotImplementedError):
            with pytest.raises(kind, match="'x' has NaN in row 1.*observed="):
                pm.Data("x", gappy)
        x, y = pm.Data("x", [1.0]), pm.Data("y", [1])
        pm.Poisson("counts", pm.HalfNormal("rate") * x, observed=y)
        with pytest.raises(ValueError, match="'x' has NaN"):
            pm.set_data({"y": [5, 6], "x": gappy})
        assert y.get_value() == [1]
        pm.set_data({"y": gappy, "x": [1, 2]})
        assert_array_equal(y.get_value(), [1, np.nan])
        with pytest.raises(ValueError, match="'counts'"):
            pm.sample()


def test_data_may_start_empty():
    with pm.Model():
        x, y = pm.Data("x", np.empty(0)), pm.Data("y", np.empty(0))
        pm.Normal("seen", pm.Normal("slope") * x, observed=y)
        pm.set_data({"x": [1, 2], "y": [2, 4]})
        assert_allclose(pm.find_MAP()["slope"], 10 / 6, rtol=1e-5)


def test_set_data_checks_shapes():
    model = regression()
    for message, new, coords in [
        ("cannot take", {"x": 1.0}, None),
        ("'seen' has 1 along 'row', not 2", {"x": [1, 2], "seen": [1]}, None),
        ("'x' has 2 along 'row', not 1", {"x": [1, 2]}, {"row": ["a"]}),
    ]:
        with pytest.raises(pm.ShapeError, match=message):
            pm.set_data(new, model, coords=coords)
    with pytest.raises(TypeError, match="not made by pm.Data"):
        model.set_data("sigma", 1)
    assert model.coords["row"] == (0, 1, 2)


def test_get_data_returns_the_bytes_of_an_example_file(monkeypatch):
    monkeypatch.setattr("urllib.request.urlopen", lambda url, timeout: io.BytesIO(url.encode()))
    assert pm.get_data("radon.csv").read().endswith(b"/examples/data/radon.csv")


def test_printed_forms():
    model = regression()
    assert [line.strip() for line in model.str_repr().splitlines()] == [
        "x = Data(<shared>)",
        "seen = Data(<shared>)",
        "prior::effect ~ Normal(0, 10)",
        "sigma ~ HalfNormal(0, 2.5)",
        "spare ~ Normal(f(sigma), 1)",
        "mean = Deterministic(f(prior::effect, x))",
        "y ~ Normal(mean, sigma)",
        "penalty ~ Potential(f(sigma))",
    ]
    assert model.y.str_repr(include_params=False) == "y ~ Normal"
    assert pm.str_for_dist(pm.Normal.dist([1, 2], pm.Normal.dist())) == (
        "Normal(<constant>, Normal(0, 1))"
    )
    censored = pm.Censored.dist(pm.Normal.dist(shape=2), 0, model.sigma)
    assert censored.str_repr() == "Censored(Normal(0, 1), 0, sigma)"
    mixture = pm.Mixture.dist([0.5, 0.5], [pm.Normal.dist(), pm.Normal.dist(5)])
    assert mixture.str_repr() == "Mixture(<constant>, Normal(0, 1), Normal(5, 1))"
    assert f"{model.x} {model.mean} {model.value_vars[1]}" == "x mean sigma_log__"
    with pm.Model() as other:
        pm.Normal("a_b")
    assert other.a_b._repr_latex_() == r"$\text{a\_b} \sim \operatorname{Normal}(0,~1)$"
    assert r"\text{a\_b} &\sim & \operatorname{Normal}(0,~1)" in other._repr_latex_()
    with pytest.raises(ValueError, match="'html'"):
        model.str_repr("html")


def test_the_table():
    console = pytest.importorskip("rich.console").Console(file=io.StringIO(), width=100)
    console.print(regression().table(truncate_deterministic=15))
    text = console.file.getvalue()
    assert re.search(r"mean = +f\(prior::effect, ...\) +row\[3\]", text)
    assert "Parameter count = 9" in text


def test_the_diagram_starts_no_program(monkeypatch):
    pytest.importorskip("graphviz")
    monkeypatch.setattr(subprocess, "Popen", None)
    source = regression().to_graphviz().source
    arrows = set(re.findall(r'"?([\w&]+)"? -> (\w+)', source))
    assert arrows == {
        ("prior&&effect", "mean"),
        ("x", "mean"),
        ("mean", "y"),
        ("sigma", "y"),
        ("y", "seen"),
        ("sigma", "spare"),
        ("sigma", "penalty"),
    }
    assert re.findall(r'"cluster(.*)"', source) == ["row (3)", "group (2)", "3 x 2"]


def test_diagrams_of_chosen_names():
    pytest.importorskip("networkx")
    model = regression()
    formatters = {NodeType.DATA: lambda x: {"label": x.name.upper()}}
    graph = pm.model_to_networkx(
        model, var_names=["mean"], node_formatters=formatters, include_dim_lengths=False
    )
    assert set(graph.edges) == {("x", "mean"), ("prior&&effect", "mean")}
    assert (graph.nodes["x"]["label"], graph.nodes["x"]["cluster"]) == ("X", "clusterrow")
    assert "y" in pm.model_to_networkx(model, var_names=["seen"])
    assert "prior__effect --> mean" in pm.model_to_mermaid(model).splitlines()
    with pytest.raises(ValueError, match="'z' is not in this model"):
        pm.model_to_mermaid(model, var_names=["z"])


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot")
def test_a_diagram_is_saved(tmp_path):
    pytest.importorskip("graphviz")
    pm.model_to_graphviz(regression(), save=tmp_path / "model.svg", figsize=(4, 3), dpi=72)
    assert "prior::effect" in (tmp_path / "model.svg").read_text()
    assert [path.name for path in tmp_path.iterdir()] == ["model.svg"]
