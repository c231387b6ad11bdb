"""Inputs, functions, shared variables and loops of `priory.pytensor`, and a tensor's manners."""

import importlib
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special, stats

import priory.pymc as pm
import priory.pytensor.tensor as pt
from priory import pytensor
from priory._graph.gaps import refuse_gaps
from priory._graph.node import in_order
from priory.pytensor.compile.ops import as_op
from priory.pytensor.graph import Apply, Op
from priory.pytensor.printing import Print
from priory.pytensor.scan.utils import until

RNG = np.random.default_rng(0)
MATRIX, ROW = RNG.normal(size=(3, 4)), RNG.normal(size=4)


def compiled(build, point):
    """Return the value and gradient of `build(x).sum()`, from a pickled model's program."""
    with pm.Model() as model:
        pm.Potential("y", build(pm.Flat("x", shape=np.shape(point), initval=point)))
    return pickle.loads(pickle.dumps(model)).target().value_and_gradient(np.ravel(point))


def differences(function, point, step=1e-6):
    steps = step * np.eye(np.size(point)).reshape(-1, *np.shape(point))
    return [(function(point + h) - function(point - h)) / (2 * step) for h in steps]


# Inputs and functions


def test_a_function_takes_any_lengths():
    X, beta, n = pt.matrix("X"), pt.dvector("beta"), pt.iscalar("n")
    y = pt.dot(X, beta)[2] + pt.arange(n).sum() + beta[1:].mean() * X.shape[0]
    function = pytensor.function([X, beta, n], y)
    for rows, columns in [(3, 4), (5, 2)]:
        matrix, row = RNG.normal(size=(rows, columns)), RNG.normal(size=columns)
        expected = matrix[2] @ row + 6 + row[1:].mean() * rows
        assert_allclose(function(matrix, n=4, beta=row), expected)
        assert_allclose(y.eval({X: matrix, "beta": list(row), n: 4}), expected)
    assert_allclose(pickle.loads(pickle.dumps(function))(matrix, row, 4), expected)


def test_an_expression_of_inputs_knows_what_it_can():
    x, X = pt.vector("x"), pt.matrix("X", shape=(None, 4))
    assert ((MATRIX @ x).type.shape, (X @ ROW).type.shape, x[5].ndim) == ((3,), (None,), 0)
    assert (x[:, None].broadcastable, (x > 0).dtype) == ((False, True), "bool")
    assert_array_equal(X.shape.eval({X: MATRIX}), [3, 4])
    assert_array_equal(x[x > 0].eval({x: ROW}), ROW[ROW > 0])
    assert [y.name for y in (*pt.dscalars("ab"), *pt.matrices("c", "d"))] == list("abcd")
    assert len(list(pt.vector(shape=(3,)))) == 3


def test_updates_givens_and_defaults():
    total, step = pytensor.shared(0.0, name="total"), pt.scalar("step")
    inputs = [pytensor.In(step, value=1)]
    add = pytensor.function(inputs, {"before": total}, updates=[(total, total + step)])
    assert [add(2), add(), add(step=4)] == [{"before": 0}, {"before": 2}, {"before": 3}]
    assert pytensor.function([step], total * 2, givens={total: step})(5) == 10
    assert total.get_value() == 7
    total.default_update = total * 2
    assert [pytensor.function([], total)() for _ in range(2)] == [7, 14]


def test_a_random_function_draws_anew_and_together():
    mu = pt.vector("mu")
    z = pm.Normal.dist(mu, 2)
    first, second = (pm.compile([mu], [z, z + 1], random_seed=3) for _ in range(2))
    (a, b), (c, _) = first(np.full(4000, 5)), first(np.full(4000, 5))
    assert_array_equal([b, second(np.full(4000, 5))[0]], [a + 1, a])
    assert stats.kstest(np.r_[a, c], stats.norm(5, 2).cdf).pvalue > 0.001
    assert not np.any(a == c)


def test_draws_by_numpys_names():
    draws = pm.draw(pt.random.exponential(3.0, size=4000), random_seed=0)
    assert stats.kstest(draws, stats.expon(scale=3).cdf).pvalue > 0.001


def test_a_variable_can_be_given_a_value_or_be_differentiated_by():
    with pm.Model():
        scale = pm.HalfNormal("scale")
        z = pm.Normal("z", 0, scale, shape=2)
    y = (scale**2 * z).sum()
    assert y.eval({scale: 3, z: [1, 1]}) == 18
    assert pytensor.grad(y, scale).eval({scale: 3, z: [1, 1]}) == 12
    assert abs((z * 1).eval({scale: 1e-9})).max() < 1e-8


def test_a_model_follows_a_shared_variable():
    x = pytensor.shared(np.arange(3.0), name="x")
    with pm.Model() as model:
        slope = pm.Flat("slope")
        pm.Potential("fit", slope * x / x.shape[0])
    assert_allclose(model.target().gradient([1.0]), 1)
    x.set_value(pd.Series(np.arange(5)))
    assert_allclose(model.target().gradient([1.0]), 2)


def test_print_shows_values_and_dprint_the_steps(capsys):
    x = pt.vector("x")
    y = 1 / Print("gap")(x - 1)
    assert_allclose(pytensor.function([x], y)([2, 3]), [1, 0.5])
    assert capsys.readouterr().out == "gap __str__ = [1. 2.]\n"
    assert_allclose(y.eval({x: [5]}), 0.25)
    assert capsys.readouterr().out == "gap __str__ = [4.]\n"
    assert [line.split()[0] for line in pytensor.dprint(x.exp(), file="str").splitlines()] == [
        "exp",
        "input",
    ]


def test_print_within_a_loop_or_a_derivative_does_no_harm():
    x = pt.vector("x")
    sums, _ = pytensor.scan(lambda entry, total: Print("total")(total) + entry, x, 0.0)
    slope = pytensor.grad(Print("square")(sums[-1] ** 2), x)
    assert_allclose(pytensor.function([x], slope)([1, 2]), [6, 6])


def test_print_shows_each_draw_of_a_model():
    seen = []
    with pm.Model():
        scale = pm.HalfNormal("scale")
        doubled = Print(global_fn=lambda printer, value: seen.append(value))(2 * scale)
        pm.Normal("y", 0, doubled, observed=ROW)
        trace = pm.sample(20, tune=100, chains=2, random_seed=0, compute_convergence_checks=False)
    assert_allclose(seen, 2 * trace["scale"])


def test_flags_change_for_a_while():
    with pytensor.config.change_flags(floatX="float32", cxx=""):
        assert pm.floatX([1]).dtype == np.float32
    assert pm.floatX([1]).dtype == pytensor.config.floatX == "float64"


def test_a_graph_serves_as_a_function():
    x, y = pt.scalars("x", "y")
    product = pytensor.OpFromGraph([x, y], [x * pt.sin(y)])
    assert_allclose(compiled(lambda z: product(z[0], z[1]), [2.0, 0.0])[1], [0, 2])


# Parts that are set


@pytest.mark.parametrize("key", [[2, 0, 2], (slice(None), [1, 1, 3]), ([0, 0], [3, 3]), None])
def test_repeated_positions_are_as_in_numpy(key):
    weights = RNG.normal(size=MATRIX.shape)

    def plain(x):
        put, added = x.copy(), x.copy()
        values = x[key] * np.arange(x[key].size).reshape(x[key].shape)
        put[key] = values
        np.add.at(added, key, values**2)
        return ((put + added) * weights).sum()

    def build(x):
        values = x[key] * np.arange(x[key].size).reshape(x[key].shape)
        return (x[key].set(values) + x[key].inc(values**2)) * weights

    value, slope = compiled(build, MATRIX)
    assert_allclose(value, plain(MATRIX))
    assert_allclose(slope, differences(plain, MATRIX), rtol=1e-6, atol=1e-7)


def test_the_last_of_repeated_random_positions_wins():
    value, slope = compiled(lambda x: pt.zeros(3)[x.astype(int)].set(x), [1.2, 0.5, 1.7])
    assert_allclose([value, *slope], [2.2, 0, 1, 1])


def test_a_loop_that_fills_an_array_copies_it_once():
    def build(x):
        path = pt.ones(40)
        for t in range(1, 40):
            path = pt.set_subtensor(path[t], pt.sin(path[t - 1]) * x)
        assert sum(node.size == 40 for node in in_order([path.node])) <= 2
        return path

    def plain(x):
        path = np.ones(40)
        for t in range(1, 40):
            path[t] = np.sin(path[t - 1]) * x
        return path.sum()

    value, slope = compiled(build, 1.3)
    assert_allclose([value, *slope], [plain(1.3), *differences(plain, 1.3)], rtol=1e-7)


# Loops


def test_a_scan_follows_its_data_and_runs_for_many_draws():
    with pm.Model() as model:
        x, rate = pm.Data("x", ROW), pm.Uniform("rate")
        path, updates = pytensor.scan(lambda x, y: pt.tanh(rate * y + x), x, 0)
        pm.set_data({"x": np.ones(6)})
    rates, paths = pm.draw([rate, path], 3, random_seed=0)
    state = np.zeros(3)
    for column in paths.T:
        assert_allclose(column, state := np.tanh(rates * state + 1))
    assert (paths.shape, updates) == ((3, 6), {})
    assert pickle.loads(pickle.dumps(model))["x"].shape == (6,)


def test_a_scan_of_inputs_takes_its_number_of_steps_late():
    k, base = pt.iscalar("k"), pt.vector("base")
    powers, _ = pytensor.scan(lambda y, x: y * x, None, pt.ones_like(base), base, k)
    assert_allclose(pytensor.function([base, k], powers[-1])(ROW, 5), ROW**5)
    assert_allclose(pytensor.grad(powers[-1].sum(), base).eval({base: ROW, k: 3}), 3 * ROW**2)
    assert powers.eval({base: ROW, k: 0}).shape == (0, 4)


def test_each_step_of_a_scan_has_its_own_draw():
    drift = pm.Normal.dist(0, 3)

    def step(before):
        after = before + drift + pm.Normal.dist(0, 1)
        return after, pm.pytensorf.collect_default_updates([after])

    path, _ = pytensor.scan(step, outputs_info=0.0, n_steps=4)
    drift, path = pickle.loads(pickle.dumps((drift, path)))
    drifts, paths = pm.draw([drift, path], 4000, 0)
    noise = np.diff(paths, prepend=0) - drifts[:, None]
    assert_allclose(np.cov(noise.T), np.eye(4), atol=4 * np.sqrt(2 / 4000))


def test_the_density_of_a_scan_that_draws():
    def step(time, older, old, count):
        return pm.Normal.dist(0.5 * old - 0.2 * older + time + count, 2), count + 1

    outputs_info = [{"initial": np.array([1.0, -1.0]), "taps": [-2, -1]}, 0]
    (path, _), _ = pytensor.scan(step, np.arange(4.0), outputs_info)
    found = path.log_density(ROW, lambda output, value, draws: pm.logp(output, value))
    whole = np.r_[1, -1, ROW]
    means = 0.5 * whole[1:-1] - 0.2 * whole[:-2] + 2 * np.arange(4)
    assert_allclose(found.eval(), stats.norm(means, 2).logpdf(ROW))


# Manners


def test_a_shape_is_a_tuple_of_ints_and_has_eval():
    x = pt.constant(MATRIX, name="x")
    assert (json.dumps(x.shape), x.shape * 2) == ("[3, 4]", (3, 4, 3, 4))
    assert hash(x.shape) == hash((3, 4))
    assert (x.shape[0].eval(), x.size.eval(), list(x.shape.eval()), len(x)) == (3, 12, [3, 4], 3)
    assert (x.type.shape, x.type.dtype, x.name, str(x)) == ((3, 4), "float64", "x", "x")
    assert isinstance(x, pt.TensorConstant)
    assert isinstance(x + 1, pt.TensorVariable)
    with pm.Model():
        data = pm.Data("data", ROW)
        length = data.shape[0] - 1
        pm.set_data({"data": np.ones(9)})
        assert length.eval() == 8


def test_variables_can_be_named_and_found_in_lists():
    with pm.Model() as model:
        a, b = pm.Normal("a", shape=2), pm.Normal("b", shape=3)
        mean = a.sum() + pt.constant(1.0, name="one")
        mean.name = "mean"
        pm.Normal("y", mean, observed=0)
    assert (model.free_RVs.index(b), a in [None, "a", b], a != b and True) == (1, False, True)
    assert np.isfinite(model.target().log_density(np.zeros(5)))


def test_pandas_objects_index_and_compute():
    x, groups = pt.constant(ROW), pd.Series(list("bacb"), index=[9, 3, 5, 1], dtype="category")
    expected = ROW[[1, 0, 2, 1]]
    for index in (groups.cat.codes, groups.cat.codes.astype("Int64"), pd.Index([1, 0, 2, 1])):
        assert_array_equal(x[index].eval(), expected)
    assert_array_equal(x[groups == "b"].eval(), ROW[[0, 3]])
    column, frame = pd.Series(ROW, index=groups.index), pd.DataFrame(MATRIX)
    assert_allclose((column * x - x / column + (column > x)).eval(), ROW**2 - 1)
    assert_allclose([pt.dot(frame, x).eval(), (frame * x).sum(1).eval()], [MATRIX @ ROW] * 2)


def test_the_zeros_of_pm_math_are_an_array_and_a_tensor():
    zeros = pm.math.zeros(3)
    zeros[0] = 1
    assert isinstance(zeros, np.ndarray)
    assert_array_equal(pt.set_subtensor(zeros[1], 2).eval(), [1, 2, 0])
    assert_array_equal((zeros + 1)[1:].inc(3).eval(), [2, 4, 4])
    assert (json.dumps(zeros.sum()), np.array([zeros[0]]).dtype) == ("1.0", float)


def test_nan_is_refused_only_where_it_gets_through():
    gappy = pd.Series([1, np.nan, 2])
    with pm.Model():
        slope = pm.Normal("slope")
        refuse_gaps("'y'", [pt.switch(pt.isnan(gappy), 0, slope * gappy), pt.log(-slope)])
        pm.Normal("z", pt.switch(slope > 9, slope, np.nan))
        with pytest.raises(ValueError, match="'y' uses an array that has NaN in row 1"):
            pm.Normal("y", slope * gappy, observed=[1, 2, 3])
    value, slope = compiled(lambda x: pt.switch(np.isnan(gappy), 0, x * gappy), 2.0)
    assert (value, *slope) == (6, 3)


def test_functions_that_pytensor_cannot_check():
    x = pt.constant(ROW)
    assert_allclose(
        pt.interp(x * 9, [3, 1, 2], [5, 6, 8], period=4).eval(),
        np.interp(ROW * 9, [3, 1, 2], [5, 6, 8], period=4),
    )
    assert_allclose(pt.linspace(0, 2, 5, retstep=True)[1].eval(), 0.5)
    assert_allclose(pt.linalg.expm(MATRIX[:, :3] * 60).eval(), linalg.expm(MATRIX[:, :3] * 60))
    assert_allclose(special.iv(1.5, x**2).eval(), special.iv(1.5, ROW**2))
    assert_allclose(np.pad(np.sort(x), 1).eval(), np.pad(np.sort(ROW), 1))
    share = np.mean([pm.math.logbern(np.log(0.3), RNG) for _ in range(2000)])
    assert abs(share - 0.3) < 4 * np.sqrt(0.21 / 2000)


PATHS = """tensor.basic.zeros tensor.math.dot tensor.shape.specify_shape
    tensor.nlinalg.matrix_inverse tensor.subtensor.set_subtensor tensor.variable.TensorVariable
    tensor.type.TensorType tensor.sharedvar.TensorSharedVariable tensor.sort.sort
    tensor.slinalg.cholesky tensor.random.op.RandomVariable ifelse.ifelse
    graph.basic.Apply graph.op.Op graph.replace.clone_replace compile.builders.OpFromGraph
    compile.sharedvalue.SharedVariable scan.utils.until gradient.grad_not_implemented"""


@pytest.mark.parametrize("path", PATHS.split())
def test_the_usual_paths_import(path):
    module, _, name = path.rpartition(".")
    assert callable(getattr(importlib.import_module(f"priory.pytensor.{module}"), name))


class Custom(Op):
    itypes, otypes = (pt.dvector,), (pt.dscalar,)


def in_a_step(step, **options):
    return pytensor.scan(step, **{"outputs_info": 1.0, "n_steps": 3} | options)


MISTAKES = {
    r"Op \(Custom\).*priory.Density": lambda x: Custom(),
    r"Op \(Apply\)": lambda x: Apply(None, [], []),
    "as_op": lambda x: as_op(itypes=[pt.dvector], otypes=[pt.dscalar]),
    "pytensor.tensor.fft": lambda x: pt.fft,
    "input x is needed": lambda x: x.shape[0].eval(),
    r"x has shape \(\), and must have shape \(None,\)": lambda x: x.eval({x: 1}),
    "n does not fit its dtype": lambda x: pt.iscalar("n").eval({"n": 1.5}),
    "do not use the input x": lambda x: pytensor.function([x], pt.ones(2)),
    "needs a value for its input x": lambda x: pytensor.function([x], x)(),
    "cannot be iterated": lambda x: list(x),
    "out of bounds": lambda x: x[3].eval({x: [1, 2]}),
    "'y' uses a symbolic input": lambda x: pm.Normal("y", x),
    "must be a scalar": lambda x: pytensor.grad(x, x),
    "does not use x": lambda x: pytensor.grad(pt.scalar(), x),
    "must have 1 axes": lambda x: pytensor.shared(ROW).set_value(MATRIX),
    "start it with floats": lambda x: pytensor.shared(1).set_value(0.5),
    "only a part of a tensor": lambda x: pt.set_subtensor(ROW[0], 1),
    r"shape \(3,\) do not fit a part of \(2,\)": lambda x: pt.zeros(4)[:2].set([1, 2, 3]),
    "part of random length": lambda x: pt.zeros(4)[pm.Normal("z", shape=4) > 0].set(ROW),
    "nonzero of anything but data": lambda x: pm.Normal("z", shape=4).nonzero(),
    r"state of shape \(\) into \(4,\)": lambda x: in_a_step(lambda y: y * ROW),
    "returns 2 outputs": lambda x: in_a_step(lambda y: (y, y)),
    r"5 steps over sequences of lengths \[4\]": lambda x: pytensor.scan(abs, ROW, n_steps=5),
    "truncate_gradient": lambda x: in_a_step(abs, truncate_gradient=2),
    "updating a shared variable": lambda x: in_a_step(lambda y: (y, {pytensor.shared(0): 1})),
    "until with a condition that is random": lambda x: in_a_step(
        lambda y: (y, until(y > 0)), outputs_info=pm.Normal("z")
    ),
    "function that draws": lambda x: pt.vectorize(lambda y: y + pm.Normal.dist())(ROW),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    errors = ValueError, TypeError, IndexError, pm.UnsupportedError
    with pm.Model(), pytest.raises(errors, match=message):
        MISTAKES[message](pt.vector("x"))
