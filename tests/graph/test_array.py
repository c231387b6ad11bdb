"""The array that users compute with, against NumPy."""

import copy
import json
import math
import operator
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special

import priory.pymc as pm
from priory._graph import functions
from priory._graph.array import Expression, Source, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.interpret import interpret
from priory._graph.node import constant, in_order, variable
from priory._graph.ops.indexing import TAKE

RNG = np.random.default_rng(0)
CUBE, MATRIX, ROW = (RNG.uniform(0.1, 0.9, shape) for shape in [(2, 3, 4), (3, 4), (4,)])
SQUARE = MATRIX @ MATRIX.T + np.eye(3)
OF_DTYPE = {
    "bool": np.array([[True, False, True, False], [True, True, False, False]]),
    "int": np.array([[-7, 0, 3, 12], [5, -2, 2, 1]]),
    "float": np.array([[-7.5, 0.0, 3.0, 0.3], [0.1, -2.0, 2.5, 1.0]]),
}


def unknown(name, value):
    value = np.asarray(value)
    return Expression(variable, (name, value.shape, value.dtype))


def check(function, *values, plain=None):
    """Compare with NumPy, for unknowns and for data."""
    with np.errstate(all="ignore"):
        expected = np.asarray((plain or function)(*values))
    of_unknowns = function(*(unknown(k, value) for k, value in enumerate(values)))
    of_data = function(*map(as_expression, values))
    for found in (interpret([of_unknowns.node], dict(enumerate(values)))[0], of_data.eval()):
        assert (found.shape, found.dtype.kind) == (expected.shape, expected.dtype.kind)
        assert_allclose(found, expected.astype(found.dtype), rtol=1e-11, atol=1e-13)


@st.composite
def shapes_and_keys(draw):
    shape = draw(arrays.array_shapes(min_dims=1, max_dims=4, max_side=4))
    joint = draw(st.sampled_from([(2,), (3, 2), (0,)]))
    key, axis = [], 0
    while axis < len(shape) and draw(st.integers(0, 9)):
        n, kind = shape[axis], draw(st.integers(0, 7))
        positions = st.integers(-n, n - 1)
        if kind == 0:
            key.append(draw(st.sampled_from([None, None, True])))
        elif kind == 1 and not any(part is Ellipsis for part in key):
            key.append(Ellipsis)
            axis += draw(st.integers(0, len(shape) - axis))
        elif kind == 2:
            key.append(draw(arrays.arrays(bool, shape[axis : axis + draw(st.integers(1, 2))])))
            axis += key[-1].ndim
        else:
            index = arrays.arrays(np.int64, joint[draw(st.integers(0, 1)) :], elements=positions)
            key.append(draw(st.one_of(positions, st.slices(n), index)))
            axis += 1
    return shape, tuple(key)


@given(shapes_and_keys())
@settings(max_examples=400)
def test_indexing(case):
    shape, key = case
    a = np.arange(np.prod(shape), dtype=float).reshape(shape)
    try:
        expected = a[key]
    except IndexError:
        with pytest.raises(IndexError):
            unknown(0, a)[key]
        return
    check(lambda a: a[key], a)
    is_index = [isinstance(part, np.ndarray) and part.dtype == np.int64 for part in key]
    random = tuple(unknown(k, part) if is_index[k] else part for k, part in enumerate(key))
    (found,) = interpret([as_expression(a)[random].node], dict(enumerate(key)))
    assert_array_equal(found, expected, strict=True)


def test_views_gather_nothing_and_index_arrays_gather_once():
    a = unknown("a", CUBE)
    for key, count in [(np.s_[1, ::-1, None], 0), (np.s_[:, [2, 0, 0]], 1), (([1, 0], [2, 2]), 1)]:
        assert sum(node.op is TAKE for node in in_order([a[key].node])) == count


def test_a_random_index_that_leaves_its_axis_gives_nan():
    rows, columns = unknown("rows", [0, 0, 1]), unknown("columns", [0, 0, 0])
    values = {"rows": np.array([0, 0, 1]), "columns": np.array([-1, 4, -5])}
    (found,) = interpret([as_expression(MATRIX)[rows, columns].node], values)
    assert_array_equal(found, [MATRIX[0, -1], np.nan, np.nan])


@pytest.mark.parametrize(
    "mask",
    [
        [False, True, False, True],
        pd.Series([False, True, False, True], dtype=object),
        pd.Series([False, True, False, True], dtype="boolean"),
        as_expression([-1, 2, -3, 4]) > 0,
        [1.0, 3.0],
    ],
    ids=["list", "object", "nullable", "expression", "floats"],
)
def test_other_kinds_of_index(mask):
    assert_array_equal(as_expression([10, 20, 30, 40])[mask].eval(), [20, 40])


BINARY = "add sub mul truediv floordiv mod and_ or_ xor lt le gt ge eq ne"
BINARY_UFUNCS = "maximum minimum fmax fmin fmod logical_and logical_or logical_xor"


@pytest.mark.parametrize("second", OF_DTYPE)
@pytest.mark.parametrize("first", OF_DTYPE)
def test_dtypes_of_pairs(first, second):
    a, b = OF_DTYPE[first][:, :, None], OF_DTYPE[second][:, None]
    functions = [getattr(operator, name) for name in BINARY.split()]
    for function in functions + [getattr(np, name) for name in BINARY_UFUNCS.split()]:
        try:
            with np.errstate(all="ignore"):
                function(a, b)
        except TypeError:
            continue
        check(function, a, b)
        check(lambda b, function=function: function(a, b), b)
    check(lambda a, b: np.where(a, a, b), a, b)
    check(lambda a, b: np.concatenate([a, b], axis=None), a, b)
    check(operator.matmul, OF_DTYPE[first], OF_DTYPE[second].T)


OF_ANY_DTYPE = [
    abs,
    *(np.isnan, np.isinf, np.isfinite, np.logical_not, np.zeros_like, np.ones_like),
    *(np.sum, np.prod, np.mean, np.max, np.min, np.all, np.any, np.var, np.std, np.argmax),
    *(np.cumsum, np.cumprod, np.diff, np.count_nonzero, np.tril, np.triu, np.diag, np.trace),
    lambda a: a.astype(bool),
    lambda a: a.astype("int32"),
    lambda a: a.astype(float),
    lambda a: a**3,
    lambda a: a * 2 + True,
    lambda a: a.argmin(axis=0),
    lambda a: np.diag(a[0], -1),
]


@pytest.mark.parametrize("dtype", OF_DTYPE)
def test_dtypes_of_functions(dtype):
    for function in OF_ANY_DTYPE + [operator.invert] * (dtype != "float"):
        check(function, OF_DTYPE[dtype])


def test_integers_are_exact_and_never_wrap_around():
    assert (as_expression(3) ** 39).eval() == 3**39
    assert (as_expression(2**62 + 1) // 1).eval() == 2**62 + 1
    year = as_expression([2000, 2020])
    for large in (year**7, year**3 * year**4, year[:1].repeat(7).prod()):
        assert large.eval().flat[0] == pytest.approx(2000.0**7)
    assert_array_equal((as_expression([2, 4]) ** -1).eval(), [0.5, 0.25])


NUMPY_UFUNCS = """exp exp2 expm1 log log2 log10 log1p sqrt cbrt square reciprocal sin cos tan arcsin
arccos arctan sinh cosh tanh arcsinh arctanh floor ceil trunc rint sign fabs negative positive
deg2rad rad2deg"""
SCIPY_UFUNCS = "erf erfc erfcx erfcinv ndtr log_ndtr ndtri gammaln gamma digamma expit log_expit"
PAIRS = [np.arctan2, np.hypot, np.logaddexp, np.copysign, np.heaviside, np.float_power, np.isclose]


def test_ufuncs():
    for module, names in ((np, NUMPY_UFUNCS), (special, f"{SCIPY_UFUNCS} logit")):
        for name in names.split():
            check(getattr(module, name), MATRIX)
    for function in (np.floor, np.ceil, np.trunc, np.cbrt, special.gamma, np.round):
        check(function, 9 * MATRIX - 5)
    for function in (*PAIRS, special.xlogy, special.xlog1py, special.betaln):
        check(function, MATRIX, ROW)


FUNCTIONS = [
    lambda a: a.sum(axis=(0, -1), keepdims=True),
    lambda a: np.sum(a, 1, float, None, True),
    lambda a: a.var(1, ddof=1) + np.std(a, axis=1),
    lambda a: np.average(a, axis=2, weights=ROW) + np.ptp(a, axis=2),
    lambda a: a.cumsum(1) + np.cumprod(a, axis=-1),
    lambda a: np.diff(a, 2, axis=1, prepend=0),
    lambda a: np.add.reduce(a) + np.logaddexp.reduce(a) + np.multiply.accumulate(a),
    lambda a: np.subtract.outer(a[0], ROW),
    lambda a: a.reshape(4, -1).T + a.reshape((6, 4), order="F"),
    lambda a: a.transpose(1, 2, 0) + np.moveaxis(a, 0, -1),
    lambda a: a.swapaxes(0, 2).mT.ravel(),
    lambda a: np.expand_dims(a, (0, -1)).squeeze(0),
    lambda a: np.broadcast_to(a[0, :, :1], (2, 3, 5)),
    lambda a: np.broadcast_arrays(a[0, 0], a)[0],
    lambda a: np.atleast_2d(a[0, 0, 0]),
    lambda a: np.flip(a) + np.flip(a, 1),
    lambda a: np.roll(a, 5) + np.roll(a, (-1, 4), (1, 2)),
    lambda a: np.repeat(a, 2, axis=1),
    lambda a: a.repeat([2, 0, 3], axis=1),
    lambda a: np.tile(a, (2, 1, 1, 3)),
    lambda a: np.tile(a, 2),
    lambda a: np.stack([a, CUBE, 2 * a], -1),
    lambda a: np.concatenate(a, axis=1),
    lambda a: np.hstack([a[0, 0], 1, a[1, 1, 1]]),
    lambda a: np.vstack([a[0], ROW]),
    lambda a: np.column_stack([a[0], a[1, :, 0]]),
    lambda a: np.append(a, 1),
    lambda a: np.take(a, [[0, -1]], axis=1),
    lambda a: np.take_along_axis(a, CUBE.argsort(1)[:, :2], 1),
    lambda a: np.take_along_axis(a, a.argmax(axis=2, keepdims=True), 2),
    lambda a: a.clip(0.3) + np.clip(a, None, 0.6) + a.round(1),
    lambda a: np.full_like(a, 3),
    lambda a: a @ MATRIX.T,
    lambda a: np.dot(a, CUBE.mT),
    lambda a: np.inner(a, MATRIX) + np.vdot(a, a),
    lambda a: np.outer(a[0], ROW),
    lambda a: np.kron(a, MATRIX),
    lambda a: np.tensordot(a, MATRIX) + np.tensordot(a, MATRIX.T, ([2, 1], [0, 1])),
    lambda a: a.diagonal(1, 1, 2) + a.diagonal(-1, 2, 1),
    lambda a: np.diag(a[0, 0], 2),
    lambda a: np.tril(a, -1) + 2 * np.triu(a, 1),
    lambda a: np.einsum("ijk,jk", a, MATRIX),
    lambda a: np.einsum("ijk,ilk,k->lji", a, a, ROW),
    lambda a: np.einsum("...k,...k->...", a, a[0, :1]),
    lambda a: np.einsum("ijj->ji", a[..., :3]),
    lambda a: np.einsum("i,j", a[0, 0], a[1, :, 0]),
    lambda a: np.linalg.norm(a) + np.linalg.norm(a, 1, 2) + np.linalg.norm(a, 3, axis=2),
    lambda a: np.linalg.norm(a, np.inf, axis=0),
    lambda a: np.linalg.cholesky(a @ a.mT + SQUARE),
    lambda a: np.linalg.solve(a[..., :3] + SQUARE, MATRIX),
    lambda a: np.linalg.inv(a[..., :3]) + np.linalg.matrix_power(a[..., :3], 5),
    lambda a: np.linalg.det(a[..., :3]) + np.linalg.slogdet(a[..., 1:]).logabsdet,
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function(function):
    check(function, CUBE)


@pytest.mark.parametrize("axis", [None, 1, (0, 2)])
def test_the_softmax_family(axis):
    for name in ("logsumexp", "softmax", "log_softmax"):
        ours, scipys = getattr(functions, name), getattr(special, name)
        check(lambda a, f=ours: f(a, axis), 900 * CUBE, plain=lambda a, f=scipys: f(a, axis))


def test_solve_triangular():
    check(functions.solve_triangular, SQUARE, MATRIX, plain=linalg.solve_triangular)


def looped(step, states, sequences):
    history = []
    for entries in zip(*sequences, strict=True):
        history.append(states := step(states, entries))
    return [np.array(values) for values in zip(*history, strict=True)]


def test_scan():
    def run(loop, weights, rows):
        def step(states, entries):
            vector, number = states
            return np.tanh(weights @ vector + entries[0] * number), number * entries[1] + vector[0]

        vectors, numbers = loop(step, (np.ones(3), 0), (rows, ROW))
        return vectors * numbers[:, None]

    check(lambda *x: run(functions.scan, *x), SQUARE, MATRIX.T, plain=lambda *x: run(looped, *x))
    (doubled,) = functions.scan(lambda states, _: (2 * states[0],), (1,), length=3)
    assert_array_equal(doubled.eval(), [2, 4, 8])


FOLLOWERS = [
    lambda x, xp: x.sum() / x.shape[0],
    lambda x, xp: x.sum() * (1.0 / x.shape[0]) - 0.5 * x.size * np.log(x.shape[0] - 1),
    lambda x, xp: x[: x.shape[0] // 2] + x[x.shape[0] - 1],
    lambda x, xp: x.reshape(x.shape[0] // 2, 2),
    lambda x, xp: xp.ones(x.shape) + xp.zeros((2, x.size)) + xp.arange(1, x.shape[0] + 1),
    lambda x, xp: x[0] * (ROW / x.shape[0]) + np.tile(x[:2], x.shape[0]).sum(),
    lambda x, xp: x[0] * np.exp(MATRIX / x.size).T[1:].sum(axis=0) + np.diff(ROW * x.size),
    lambda x, xp: x[0] * (ROW / x.size)[1] + sum(ROW * x.size),
    lambda x, xp: np.cumsum(x[x > 1]) + np.max(x) + x.std(),
]


@pytest.mark.parametrize("function", FOLLOWERS)
def test_lengths_follow_the_data(function):
    x = Source(constant(np.arange(4.0)))
    with pm.Model():
        result = function(x, functions)
    x, result = pickle.loads(pickle.dumps((x, result)))
    for data in (np.arange(4.0), np.arange(8.0) ** 2):
        x.replace(constant(data))
        assert_allclose(result.eval(), function(data, np), strict=True)


def test_scan_follows_the_data():
    x = Source(constant(MATRIX))
    (sums,) = functions.scan(lambda s, e: (np.hypot(s[0], e[0]),), (0 * x[0],), (x,))
    x.replace(constant(SQUARE[:2]))
    assert_allclose(sums.eval(), np.sqrt(np.cumsum(SQUARE[:2] ** 2, axis=0)))


def test_a_length_serves_python_as_an_int():
    (n,) = shape = Source(constant(ROW)).shape
    assert isinstance(n, int)
    assert (shape, f"{n:2d}", [0] * n, list(range(n))) == ((4,), " 4", [0] * 4, [0, 1, 2, 3])
    assert_array_equal(np.arange(n), np.arange(4), strict=True)
    assert np.eye(n).shape == np.zeros((n, n)).shape == RNG.random((n, n)).shape
    assert (np.prod(shape), ROW[n - 1], len(ROW[: n // 2])) == (4, ROW[3], 2)


@pytest.mark.parametrize(
    "function",
    [
        lambda n: (n.bit_length(), n << 1, 1 << n, n & 1, ~n, divmod(9, n), pow(n, 2, 5), n * 1j),
        lambda n: (Fraction(n, 3), math.trunc(n / 3), (n / 2).is_integer(), json.dumps(1 / n)),
        lambda n: (np.ceil(n / 3).astype(int), np.divmod(n, 3), np.clip([1, 9], 0, n).tolist()),
        lambda n: (ROW[np.arange(4) < n / 2].tolist(), repr(np.sort(ROW / n)), str(ROW * n)),
        lambda n: ((pd.Series(ROW) / n).tolist(), (n - pd.Series(ROW)).tolist()),
        lambda n: np.random.default_rng(0).choice(n, n, p=np.ones(n) / n).tolist(),
    ],
)
def test_arithmetic_on_a_length_gives_numbers_and_arrays(function):
    x = Source(constant(ROW))
    assert function(x.shape[0]) == function(4)
    with pm.Model():
        assert function(x.shape[0]) == function(4)


def test_outside_a_model_a_length_is_a_true_int_that_follows_the_data():
    x = Source(constant(ROW))
    (n,) = x.shape
    assert json.dumps([x.shape, x.size - 1]) == "[[4], 3]"
    assert len(pd.Series(ROW).head(n - 1)) == len(RNG.permutation(n - 1)) == 3
    mean = x.sum() * (1 / n)
    x.replace(constant(np.ones(8)))
    assert mean.eval() == 1


def test_an_array_computed_from_a_length_keeps_what_is_written_to_it():
    x = Source(constant(np.ones(4)))
    weights = np.ones(2) / x.size
    weights[:1][0] = 5
    assert_array_equal((x[0] * weights).eval(), [5, 0.25])


@pytest.mark.parametrize(
    "function", [lambda a: a + a, lambda a: -a - a, lambda a: a @ a, lambda a: a.cumsum()]
)
def test_integer_data_do_not_wrap_around(function):
    values = np.full(3, 6 * 10**18)
    assert_allclose(function(as_expression(values)).eval(), function(values.astype(float)))


def test_a_python_loop_refuses_another_length():
    x = Source(constant(ROW))
    total = sum(x)
    x.replace(constant(np.ones(5)))
    with pytest.raises(ValueError, match="had 4 entries and now has 5"):
        total.eval()


def test_a_deep_chain_pickles_and_still_shares_its_data():
    x = Source(constant(1.0))
    chain = [x]
    for _ in range(3000):
        chain.append(chain[-1] + x)
    for copied in (pickle.loads(pickle.dumps(chain[::-7])), copy.deepcopy(chain[::-7])):
        leaf = copied[0].inputs[1]
        leaf.replace(constant(2.0))
        assert (copied[0].eval(), copied[1].eval(), chain[-1].eval()) == (6002, 5988, 3001)


def test_arrays_are_copied_when_they_are_used():
    x, index, counts = Source(constant(ROW)), np.array([0, 1]), np.array([1, 2])
    result = x[index].repeat(counts)
    index[:] = counts[:] = 3
    x.replace(constant(ROW))
    assert_array_equal(result.eval(), ROW[[0, 1, 1]])


MISTAKES = {
    "too many indices": lambda a: a[0, 0, 0],
    r"mask of shape \(4,\).*\(3,\)": lambda a: a[ROW > 0.5],
    "index that is random and boolean": lambda a: a[a > 0] + 1,
    "slice that is random": lambda a: a[: a[0, 0].astype(int)] + 1,
    "axis 2 is out of bounds": lambda a: a.sum(axis=2),
    r"cannot reshape.*\(5, -1\)": lambda a: a.reshape(5, -1),
    "where= of sum": lambda a: a.sum(where=True),
    "dtype= of exp": lambda a: np.exp(a, dtype=float),
    "function jv": lambda a: special.jv(1, a),
    "real numbers, not complex": lambda a: a.astype(complex),
    "cannot be assigned": lambda a: operator.setitem(a, 0, 1),
    "a = a \\+ b": lambda a: operator.iadd(np.ones(4), a),
    "could not follow set_data": lambda a: len(a + Source(constant(1))),
    "the limit is 100,000,000": lambda a: np.tile(a, 10**8),
    r"state of \(\) into \(4,\)": lambda a: functions.scan(lambda s, e: e, (0,), (a,)),
    r"one length.*\[3, 4\]": lambda a: functions.scan(lambda s, e: s, (0,), (a, ROW)),
    "tuple of 1 states": lambda a: functions.scan(lambda s, e: s[0], (0,), (a,)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises((ValueError, TypeError, IndexError, UnsupportedError), match=message):
        MISTAKES[message](unknown("a", MATRIX))
