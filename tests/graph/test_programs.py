"""Programs: their memory, their threads, and what the linker refuses."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from priory._base.threads import helped
from priory._core.dispatch import kernel
from priory._graph.node import OPERATIONS, constant, placeholder
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import take
from priory._graph.ops.linalg import cholesky, matmul, slogdet, solve, solve_triangular
from priory._graph.ops.movement import along, transpose
from priory._graph.ops.recurrence import cumsum
from priory._graph.ops.reductions import logsumexp, product, total
from priory._graph.ops.scan import State, scan
from priory._graph.program import Density
from tests.graph.running import check_density, in_kernel, in_numpy, unknowns


def network(n_rows):
    """Products, an index, a short reduction and their gradients, all in one region."""
    rng = np.random.default_rng(0)
    x, (weights, effects) = unknowns((4, 5), (7,))
    hidden = el.tanh(matmul(constant(rng.normal(size=(n_rows, 4))), weights))
    shift = take(effects, constant(np.sort(rng.integers(7, size=n_rows))))
    return total(el.sin(logsumexp(hidden, [1]) + shift)), x, rng.normal(size=x.size)


@pytest.mark.parametrize("n_rows", [399, 400, 513, 1025, 30_001])
def test_a_region_of_any_length(n_rows, instruction_set):
    check_density(*network(n_rows), step=1e-5)


def test_a_regions_workspace_does_not_grow_with_the_rows():
    short, long = (Density(*network(n)[:2]).evaluator() for n in (50_000, 500_000))
    assert long.workspace_bytes <= 1.1 * short.workspace_bytes < 2e6


def test_a_large_term_is_shared_with_identical_results(rng):
    value, x, _ = network(30_001)
    density, points = pickle.loads(pickle.dumps(Density(value, x))), rng.normal(size=(50, x.size))
    results = []
    for n_threads in (1, 2, 5):
        evaluator = density.evaluator()
        assert evaluator.n_parts > 5
        with helped(evaluator, n_threads):
            results.append(
                [
                    np.hstack([evaluator.log_density(p), *evaluator.value_and_gradient(p)])
                    for p in points
                ]
            )
    assert_array_equal(results[1], results[0])
    assert_array_equal(results[2], results[0])


@pytest.mark.parametrize("n", [1, 2, 17, 100, 450])
def test_linear_algebra_of_any_size(n, instruction_set, rng):
    x, (a, b) = unknowns((n, n), (n, 3))
    matrix = matmul(a, transpose(a)) / n + np.eye(n)
    value = total(el.sin(solve_triangular(cholesky(matrix), b, True)))
    value += total(el.sin(solve(a + n * np.eye(n), b))) + slogdet(matrix + a / n)[1]
    check_density(value, x, rng.uniform(-0.9, 0.9, x.size), 1e-10, step=1e-5)


def test_a_matrix_that_cannot_be_factored_gives_nan():
    x, (a,) = unknowns((2, 2, 2))
    point = np.array([1, 2, 2, 1, 4, 2, 2, 2.0])
    for found in (in_kernel(cholesky(a), x, point), in_numpy(cholesky(a), point)):
        assert_array_equal(found, [np.full((2, 2), np.nan), [[2, 0], [1, 1]]])


def test_an_index_that_leaves_its_range_takes_nan():
    x, (table, index) = unknowns((3,), (6,))
    found = in_kernel(take(table, el.as_int(index)), x, [7, 8, 9, 2, 3, -1, 1e30, np.nan, 0])
    assert_array_equal(found, [9, *[np.nan] * 4, 7])


def test_scans_nest_and_hold_regions(rng):
    x, (start, entries) = unknowns((), (4, 5))
    rows = rng.normal(size=700)
    outer, inner, row, entry = placeholder(()), placeholder(()), placeholder((5,)), placeholder(())
    step = el.sin(inner * entry + total(el.tanh(rows * inner * outer)) / 700)
    (path,) = scan([State(inner, step, outer)], {entry: row}, [step], 5)
    following = along(path, 0, -1) + 0.1 * total(path)
    (ends,) = scan([State(outer, following, start)], {row: entries}, [following], 4)
    point = rng.normal(size=x.size)
    expected, state = [], point[0]
    for numbers in point[1:].reshape(4, 5):
        values = [state]
        for number in numbers:
            values.append(np.sin(values[-1] * number + np.tanh(rows * values[-1] * state).mean()))
        expected.append(state := values[-1] + 0.1 * sum(values[1:]))
    assert_allclose(in_kernel(ends, x, point), expected, 1e-12)
    check_density(total(el.square(ends)), x, point, step=1e-5)


@pytest.mark.parametrize("rewrites", [False, True])
def test_a_zero_in_the_data_cannot_spoil_the_gradient(rewrites):
    x, (k, h) = unknowns((), ())
    dose = np.array([0, 1, 4.0])
    cases = [
        (el.power(dose / k, h), [-1.5 / 8, np.log(0.25) / 2]),
        (el.sqrt(dose * k), [3 / 4, 0]),
        (el.sqrt(matmul(constant(np.outer(dose, [1, 0])), x)), [3 / 4, 0]),
        (el.sqrt(cumsum(dose * k, 0)), [(1 + 5**0.5) / 4, 0]),
        (el.where(dose > 0, el.log(dose * k), h), [0.5, 1]),
        (product(el.where(dose > 0, k, h - 0.5)), [0, 16]),
    ]
    for node, expected in cases:
        evaluator = Density(total(node), x, rewrites=rewrites).evaluator()
        assert_allclose(evaluator.value_and_gradient(np.array([4, 0.5]))[1], expected, 1e-14)


def test_an_operation_with_no_kernel_is_refused(monkeypatch):
    monkeypatch.setitem(OPERATIONS, "cbrt", None)
    x, (a,) = unknowns((3,))
    with pytest.raises(NotImplementedError, match="'cbrt' has no kernel"):
        in_kernel(el.Elementwise("cbrt", None)(a), x, np.ones(3))


def test_the_linker_refuses_a_damaged_program():
    program, machine = Density(*network(9000)[:2]).density, kernel("graph").Machine
    for row, column in np.ndindex(program.table[::7].shape):
        for wrong in (2**40, -(2**40)):
            table = program.table.copy()
            table[7 * row, column] = wrong
            with pytest.raises(ValueError, match="operation|instruction"):
                machine(replace(program, table=table))
    table = program.table.copy()
    table[0, 0] = len(kernel("graph").Code)
    with pytest.raises(ValueError, match="unknown operation"):
        machine(replace(program, table=table))
    for smaller in ({"work_size": program.work_size // 2}, {"constants": program.constants[:-999]}):
        with pytest.raises(ValueError, match="outside"):
            machine(replace(program, **smaller))
