"""Many observed rows of a multivariate normal become a few, with the same density."""

import numpy as np
import pytest

import priory.pymc as pm
from priory._graph.gradient import gradient
from priory._graph.interpret import interpret
from priory._graph.node import VARIABLE, in_order
from priory._graph.rewrite import simplify
from priory._graph.rewrite.multinormal import fewer_vectors
from priory._graph.rewrite.terms import split

RNG = np.random.default_rng(0)
X, Y, GROUPS = RNG.normal(size=(100, 2)), RNG.normal(size=(100, 3)), RNG.integers(2, size=100)
ROOT = np.array([[1.2, 0, 0], [0.5, 0.8, 0], [-0.3, 0.4, 1.5]])

# A mean from a (2, 3) matrix of unknowns, and the rows that are left.
MEANS = {
    "zero": (lambda b: 0, 3),
    "scalar": (lambda b: b[0, 0], 4),
    "vector": (lambda b: np.exp(b[0]), 4),
    "regression": (lambda b: b[0] - X @ b, 6),
    "one slope": (lambda b: X @ b[:, :1] + X[:, 1:], 6),
    "groups": (lambda b: b[GROUPS] + X[:, :1] * b[1], 6),
    "not linear": (lambda b: np.tanh(X @ b), 100),
}


@pytest.mark.parametrize("kind", ["chol", "cov", "tau"])
@pytest.mark.parametrize("name", MEANS)
def test_fewer_rows_give_the_same_value_and_gradient(name, kind):
    mean, n_rows = MEANS[name]
    with pm.Model():
        b, root = pm.Flat("b", shape=(2, 3)), ROOT * pm.Flat("s", shape=3)
        y = pm.MvNormal(
            "y", mean(b), observed=Y, **{kind: root if kind == "chol" else root @ root.T}
        )
    terms, _ = split(simplify([y.log_prob().sum().node])[0])
    (term,) = (each for each in terms if each.node.size == Y.size)
    shorter = fewer_vectors(term)
    assert shorter.node.shape == (3, n_rows)

    leaves = [node for node in in_order([term.node]) if node.op is VARIABLE]
    point = {"b": ROOT[1:], "s": np.array([0.5, 1, 2])}
    before, after = (
        interpret([value, *gradient(value, leaves)], point)
        for value in (term.summed(), shorter.summed())
    )
    for found, wanted in zip(after, before, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-10)
