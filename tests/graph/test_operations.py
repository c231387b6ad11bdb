"""Each operation's samples: the kernel against NumPy, and the gradient against differences."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from priory._graph.interpret import interpret_draws
from priory._graph.node import BOOL, CONSTANT, FLOAT, INT, OPERATIONS, VARIABLE, constant, in_order
from priory._graph.ops import elementwise as el
from priory._graph.ops.movement import along, arrange, broadcast
from priory._graph.ops.reductions import total
from priory._graph.vectorize import vectorize
from tests.graph.running import check_density, in_kernel, in_numpy, unknowns

SAMPLES = [
    pytest.param(op, sample, id=f"{name}-{index}")
    for name, op in OPERATIONS.items()
    for index, sample in enumerate(op.samples)
]
# These are made after gradients have been taken, or have none by design.
NO_GRADIENT = {"decay", "unit_log1p", "sigmoid_from", "ramp_add", "multiply_add", "times_add"}
NO_GRADIENT |= {"sum_products", "sum_softplus", "sum_times", "stop_gradient"}
NO_GRADIENT |= {name for name in OPERATIONS if name.endswith(("_by_a", "_by_b"))}
WHOLE_NUMBERS = {"bitwise_and", "bitwise_or", "bitwise_xor"}


def contiguous(shape):
    return shape, lambda x: x


def transposed(shape):
    return shape[::-1], lambda x: arrange(x, range(x.ndim)[::-1])


def column(shape):
    return (*shape, 2), lambda x: along(x, -1, 1)


def backward(shape):
    return shape, lambda x: along(x, -1, slice(None, None, -1)) if shape else x


def repeated(shape):
    return shape[:-1] + (1,) * bool(shape), lambda x: broadcast(x, shape)


def case(op, sample, layout=contiguous, dtype=FLOAT, batch=()):
    """Return the sample's arguments in a layout, the variable under them, and a point."""
    shapes, views = zip(*(layout(batch + shape) for shape in sample.shapes), strict=True)
    x, parts = unknowns(*shapes)
    point = np.random.default_rng(len(op.name)).uniform(*sample.domain, x.size)
    if op.name in WHOLE_NUMBERS and dtype == FLOAT:
        dtype = INT
    if dtype == BOOL:
        parts = [el.less(np.mean(sample.domain), part) for part in parts]
    return [view(el.cast(part, dtype)) for view, part in zip(views, parts, strict=True)], x, point


def weighted_sum(node):
    return total(node * np.random.default_rng(0).normal(size=node.shape))


def test_every_operation_has_a_sample_that_uses_it():
    for op in set(OPERATIONS.values()) - {CONSTANT, VARIABLE}:
        used = {n.op for s in op.samples for n in in_order([s.build(*case(op, s)[0])])}
        assert op in used


@pytest.mark.parametrize(("op", "sample"), SAMPLES)
def test_the_kernel_matches_numpy(op, sample, instruction_set):
    for layout in (contiguous, transposed, column, backward, repeated):
        if layout is repeated and op.name == "slogdet":
            continue  # the determinant of a singular matrix is rounding error
        arguments, x, point = case(op, sample, layout)
        node = sample.build(*arguments)
        assert_allclose(in_kernel(node, x, point), in_numpy(node, point), 1e-12, 1e-13)


@pytest.mark.parametrize("dtype", [INT, BOOL])
@pytest.mark.parametrize(("op", "sample"), SAMPLES)
def test_other_dtypes(op, sample, dtype):
    if op.name in ("slogdet", "remainder", "assemble", "scatter") and dtype == BOOL:
        dtype = INT  # these are singular, divide by zero, or add up
    arguments, x, point = case(op, sample, dtype=dtype)
    node = sample.build(*arguments)
    expected = in_numpy(node, point)
    assert expected.dtype == node.dtype
    assert_allclose(in_kernel(node, x, point), expected, 1e-12, 1e-13)


@pytest.mark.parametrize(
    ("op", "sample"), [p for p in SAMPLES if p.values[0].name not in NO_GRADIENT]
)
def test_the_gradient_matches_differences(op, sample):
    for layout in (contiguous, transposed):
        arguments, x, point = case(op, sample, layout)
        check_density(weighted_sum(sample.build(*arguments)), x, point, step=1e-5)


@pytest.mark.parametrize("size", [3, 417])
@pytest.mark.parametrize(("op", "sample"), SAMPLES)
def test_a_batch_is_its_cases(op, sample, size):
    """The longer batch is also cut into tiles, of which the last is short."""
    singles = [x + 0 for x in unknowns(*sample.shapes)[1]]
    batches, x, point = case(op, sample, batch=(size,))
    arrays = [in_numpy(batch, point) for batch in batches]
    singles = [el.cast(x, batch.dtype) for x, batch in zip(singles, batches, strict=True)]
    for n_batched in {1, len(singles)}:  # the last arguments alone, or all
        n_fixed = len(singles) - n_batched
        fixed = [constant(array[0]) for array in arrays[:n_fixed]]
        single = sample.build(*fixed, *singles[n_fixed:])
        (node,) = vectorize([single], dict(zip(singles, batches, strict=True)), size)
        found = in_kernel(node, x, point)
        assert_allclose(found, in_numpy(node, point), 1e-11, 1e-12)
        for index in (0, size - 1):
            one = sample.build(*fixed, *(constant(array[index]) for array in arrays[n_fixed:]))
            assert_allclose(found[index], one.value, 1e-11, 1e-12)


@pytest.mark.parametrize(("op", "sample"), SAMPLES)
def test_a_graph_pickles_and_is_shared(op, sample):
    node = sample.build(*case(op, sample)[0])
    assert pickle.loads(pickle.dumps(node)) is node
    assert sample.build(*case(op, sample)[0]) is node


def test_draws_are_interpreted_in_chunks(rng):
    _, (a, b) = unknowns((2,), ())
    rows = rng.normal(size=(300_000, 1))
    draws = rng.normal(size=(10, 3))
    (found,) = interpret_draws([total(el.sin(a * rows) + b)], {"x": draws}, 10)
    assert_allclose(found, [(np.sin(x[:2] * rows) + x[2]).sum() for x in draws])
