"""Runs graphs in the kernel, for the tests."""

import numpy as np
from numpy.testing import assert_allclose

from priory._core.dispatch import kernel
from priory._graph.interpret import interpret
from priory._graph.lower.lowering import lower
from priory._graph.node import OPERATIONS, constant, variable
from priory._graph.ops.movement import along, reshape
from priory._graph.program import Density
from priory._graph.rewrite import for_kernel, simplify


def unknowns(*shapes):
    """Return a flat variable, and an array of each shape that is cut from it."""
    ends = np.cumsum([0, *(int(np.prod(shape)) for shape in shapes)]).tolist()
    x = variable("x", (ends[-1],))
    return x, [
        reshape(along(x, 0, slice(start, end)), shape) if shape else along(x, 0, start)
        for start, end, shape in zip(ends, ends[1:], shapes, strict=False)
    ]


def in_kernel(node, x, point, rewrites=False):
    roots = [node, constant(0.0)]
    program = lower(x, for_kernel(simplify(roots) if rewrites else roots, rewrites))
    return kernel("graph").Machine(program)(np.array(point, float))[0].reshape(node.shape)


def in_numpy(node, point):
    return interpret([node], {"x": point})[0]


def native(name, *arrays):
    """Apply the elementwise operation of this name to vectors."""
    x, inputs = unknowns(*map(np.shape, arrays))
    return in_kernel(OPERATIONS[name](*inputs), x, np.concatenate(arrays))


def slope_by_differences(value, point, direction, step=1e-4):
    """Richardson's extrapolation of central differences of the NumPy twins."""
    wide, narrow = (
        (in_numpy(value, point + h * direction) - in_numpy(value, point - h * direction)) / (2 * h)
        for h in (step, step / 2)
    )
    return (4 * narrow - wide) / 3


def check_density(value, x, point, tolerance=1e-11, step=1e-4):
    """Compare the programs with and without rewrites with each other, NumPy and differences."""
    expected = in_numpy(value, point)
    plain, quick = (Density(value, x, rewrites=on).evaluator() for on in (False, True))
    gradients = []
    for evaluator in (plain, quick):
        found, gradient = evaluator.value_and_gradient(point)
        assert_allclose(found, expected, tolerance, tolerance)
        assert evaluator.log_density(point) == found
        gradients.append(gradient)
    size = 1 + np.abs(gradients[0]).max()
    assert_allclose(gradients[1], gradients[0], 0, 10 * tolerance * size)
    for direction in np.random.default_rng(0).normal(size=(2, x.size)):
        numeric = slope_by_differences(value, point, direction, step)
        noise = 1e-14 * abs(expected) / step
        assert_allclose(gradients[1] @ direction, numeric, 1e-6, 1e-6 * size + noise)
    return quick
