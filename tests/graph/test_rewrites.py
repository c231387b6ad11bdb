"""Each small rule against the graph that it rewrote, and random graphs with rewrites on and off."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from priory._graph.node import constant, in_order, placeholder
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import scatter, take
from priory._graph.ops.linalg import matmul
from priory._graph.ops.movement import (
    along,
    arrange,
    broadcast,
    concatenate,
    flatten,
    reshape,
    stack,
    transpose,
)
from priory._graph.ops.recurrence import cumsum, recurrence
from priory._graph.ops.reductions import largest, logsumexp, product, total
from priory._graph.ops.scan import State, scan
from priory._graph.program import Density
from priory._graph.rewrite import algebra, simplify, tails
from priory._graph.rewrite.rules import Rewriter, merged
from tests.graph.running import check_density, in_kernel, in_numpy, unknowns

RULES = merged(algebra.RULES, algebra.LATE_RULES, tails.RULES)
INDEX = constant(np.arange(40) ** 2 % 7)
PICKS = constant(3 * np.arange(7) + np.arange(7) ** 2 % 3)

# Each takes a (7, 3) matrix, a vector of three and a number, all positive.
EXAMPLES = {
    algebra.drop_zero: [lambda a, v, s: a + 0, lambda a, v, s: 0 - a, lambda a, v, s: 0 + s],
    algebra.absorb_sign: [lambda a, v, s: a - -v, lambda a, v, s: -a + v, lambda a, v, s: -a - s],
    algebra.drop_sign: [lambda a, v, s: el.negative(-a), lambda a, v, s: el.cos(-v)],
    algebra.sign_into_factor: [lambda a, v, s: el.exp(-(s * a))],
    algebra.small_factor_first: [lambda a, v, s: a * s, lambda a, v, s: el.times(s, 2.0)],
    algebra.plain_product: [
        lambda a, v, s: -1 * a,
        lambda a, v, s: a * a,
        lambda a, v, s: el.times(0, a),
        lambda a, v, s: el.times([1, 2, 3], a),
    ],
    algebra.gather_factors: [
        lambda a, v, s: s * (el.sin(s) * a),
        lambda a, v, s: 2 * el.times([0, 1, 2], a),
        lambda a, v, s: s * -a,
        lambda a, v, s: -a * el.sin(a),
    ],
    algebra.plain_quotient: [lambda a, v, s: 1 / a, lambda a, v, s: a / -4],
    algebra.undo: [
        lambda a, v, s: el.reciprocal(el.reciprocal(a)),
        lambda a, v, s: el.reciprocal(el.exp(a)),
        lambda a, v, s: el.sqrt(el.square(a - 1)),
    ],
    algebra.skip_root: [
        lambda a, v, s: el.log(el.sqrt(a)),
        lambda a, v, s: el.less(0, el.sqrt(a - 1)) * a,
    ],
    algebra.simple_power: [
        lambda a, v, s, k=k: el.power(a, k) for k in (0, 1, 2, 3, 7, -1, -2, 0.5, -0.5, 2.5)
    ],
    algebra.known_choice: [lambda a, v, s: el.where([0, 0, 0], a, s)],
    algebra.compute_before_taking: [
        lambda a, v, s: el.exp(take(a, INDEX) * v + take(el.sin(a), INDEX) / s)
    ],
    algebra.pick_by_mask: [lambda a, v, s: take(flatten(el.exp(a)), PICKS)],
    algebra.take_once: [lambda a, v, s: take(take(a, INDEX), constant([30, 2, 2]))],
    algebra.move_one_number: [lambda a, v, s: transpose(broadcast(s, (2, 3)))],
    algebra.part_of_a_join: [lambda a, v, s: along(stack([v, el.exp(v)]), 0, 1)],
    algebra.sum_before_scaling: [
        lambda a, v, s: total(-a, [0]),
        lambda a, v, s: total(s * a, [1]),
        lambda a, v, s: total(broadcast(v, (2, 4, 3)), [0, 2]),
    ],
    algebra.softmax_sums_to_one: [lambda a, v, s: total(el.exp(a - logsumexp(a, [1], True)), [1])],
    algebra.small_products_entry_by_entry: [
        lambda a, v, s: matmul(reshape(v, (3, 1)), reshape(a, (1, 21))),
        lambda a, v, s: matmul(reshape(take(a, INDEX), (40, 1, 3)), transpose(a)),
    ],
    tails.logistic_quotient: [
        lambda a, v, s: el.reciprocal(2 + 3 * el.exp(a)),
        lambda a, v, s: 5 * el.exp(a) / (el.exp(a) + 2),
        lambda a, v, s: v / (1 + el.exp(-a)),
        lambda a, v, s: a / (np.ones(3) + el.power([2, 3, 10], s)),
    ],
    tails.logistic_product: [lambda a, v, s: el.sigmoid(-a) * el.exp(a)],
    tails.logistic_exponential: [
        lambda a, v, s: el.exp(-el.softplus(a)),
        lambda a, v, s: el.exp(a - el.softplus(a)),
    ],
    tails.share_of_exponentials: [
        lambda a, v, s: el.exp(a) / (el.exp(s) + el.exp(a)),
        lambda a, v, s: el.exp(a) / total(el.exp(a), [1], True),
        lambda a, v, s: el.exp(a) / total(el.exp(a)),
    ],
    tails.avoid_cancelling: [
        lambda a, v, s: 3 - 3 * take(el.sigmoid(a), INDEX),
        lambda a, v, s: el.exp(a) - 1,
        lambda a, v, s: 1 - el.tanh(a),
        lambda a, v, s: 1 + el.erf(a),
        lambda a, v, s: 2 - el.erfc(a),
        lambda a, v, s: 1 - a / (a + v),
        lambda a, v, s: 1 - (s + (1 - s) * el.ndtr(a)),
        lambda a, v, s: 1 - concatenate([el.sigmoid(v), 1 - v, v]),
        lambda a, v, s: 1 - (s * el.ndtr(v) + el.sigmoid(a) * (1 - s)),
        lambda a, v, s: 1 - el.sigmoid(a) * el.ndtr(v),
        lambda a, v, s: 1 - product(el.sigmoid(a), [1]),
        lambda a, v, s: 1 - el.power(el.sigmoid(a), v - 1),
        lambda a, v, s: 1 - el.minimum(el.maximum(el.sigmoid(a), 0.7), v),
    ],
    tails.log_inside: [
        lambda a, v, s: el.log(1 + 2 * a),
        lambda a, v, s: el.log(largest(el.maximum(el.exp(a), 3), [1])),
        lambda a, v, s: el.log(el.power(2, a) - el.sigmoid(v)),
        lambda a, v, s: el.log(2 + 3 * el.exp(a)),
        lambda a, v, s: el.log(v * el.exp(a) / el.sqrt(el.sigmoid(s))),
        lambda a, v, s: el.log(el.square(v) + el.power(el.erfc(a), s)),
        lambda a, v, s: el.log(product(total(el.ndtr(a), [0]))),
        lambda a, v, s: el.log(matmul(el.exp(a), el.square(v))),
        lambda a, v, s: el.log(el.where(el.less(a, 1), el.exp(v), a)),
        lambda a, v, s: el.log(-2 * el.expm1(-3 * el.exp(a))),
        *(
            lambda a, v, s, f=f: el.log(f(a - 1 + s) - f(a - 1))
            for f in (el.sigmoid, el.ndtr, el.exp)
        ),
    ],
    tails.log1p_inside: [
        lambda a, v, s: el.log1p(-el.sigmoid(a)),
        lambda a, v, s: el.log1p(el.exp(a)),
        lambda a, v, s: el.log1p(-el.exp(-a)),
        lambda a, v, s: el.log1p(a - 1),
    ],
}


def test_every_rule_has_an_example():
    assert {rule for rules in RULES.values() for rule in rules} == EXAMPLES.keys()


@pytest.mark.parametrize(
    ("rule", "build"),
    [
        pytest.param(r, b, id=f"{r.__name__}-{i}")
        for r in EXAMPLES
        for i, b in enumerate(EXAMPLES[r])
    ],
)
def test_a_rule_applies_and_changes_no_number(rule, build, rng):
    x, arguments = unknowns((7, 3), (3,), ())
    node, point = build(*arguments), rng.uniform(0.3, 2, x.size)
    alone = {op: [rule] for op, rules in RULES.items() if rule in rules}
    (new,) = Rewriter(alone)([node])
    assert new is not node
    assert (new.shape, new.dtype) == (node.shape, node.dtype)
    assert_allclose(in_numpy(new, point), in_numpy(node, point), 1e-12, 1e-14)
    check_density(total(node * rng.normal(size=node.shape)), x, point)


ETA = np.array([-900.0, -300, -40, -1, 0, 2, 40, 300, 900])
LOGISTIC = [
    el.sigmoid,
    lambda x: 1 / (1 + el.exp(-x)),
    lambda x: el.power(el.exp(-1.0 * x) + 1.0, -1),
    lambda x: el.exp(x) / (1 + el.exp(x)),
    lambda x: 1 - 1 / (1 + el.exp(x)),
    lambda x: 0.5 * (1 + el.tanh(x / 2)),
    lambda x: 0.5 + 0.5 * el.tanh(0.5 * x),
    lambda x: el.exp(-el.softplus(-x)),
    lambda x: el.exp(x - el.log(1 + el.exp(x))),
    lambda x: el.exp(x) * (1 / (1 + el.exp(x))),
    lambda x: 1 / (1 + el.power(np.e, -x)),
    lambda x: 1 / (1 + flatten(el.exp(-reshape(x, (3, 3))))),
    lambda x: np.ones(9) - el.sigmoid(-x),
    lambda x: el.minimum(el.maximum(el.sigmoid(x), 0), 1),
    lambda x: 0.25 * el.sigmoid(x) + 0.75 * (1 - el.sigmoid(-x)),
    lambda x: el.exp(x) / (el.exp(x) + el.exp(0 * x)),
    lambda x: take(el.sigmoid(concatenate([x, x])), constant([0, 10, 2, 3, 4, 5, 6, 16, 8])),
    lambda x: flatten(transpose(el.sigmoid(transpose(reshape(x, (3, 3)))))),
    lambda x: stack([el.sigmoid(along(x, 0, index)) for index in range(9)]),
    lambda x: el.where(el.less(x, 1), el.sigmoid(x), 1 - el.sigmoid(-x)),
]
NORMAL = [
    el.ndtr,
    lambda x: 0.5 * (1 + el.erf(x / np.sqrt(2))),
    lambda x: 0.5 + 0.5 * el.erf(x / np.sqrt(2)),
    lambda x: 0.5 * el.erfc(-x / np.sqrt(2)),
    lambda x: 1 - el.erfc(x / np.sqrt(2)) / 2,
]


@pytest.mark.parametrize(
    ("spelling", "exact"),
    [*((f, special.log_expit) for f in LOGISTIC), *((f, special.log_ndtr) for f in NORMAL)],
)
def test_the_tails_are_exact_however_spelt(spelling, exact):
    x, (eta,) = unknowns(ETA.shape)
    p = spelling(eta)
    for node, sign in [(el.log(p), 1), (el.log(1 - p), -1), (el.log1p(-p), -1)]:
        assert_allclose(in_kernel(node, x, ETA, rewrites=True), exact(sign * ETA), 1e-13, 1e-15)
        slopes = Density(total(node), x).evaluator().value_and_gradient(ETA)[1]
        numeric = (exact(sign * (ETA + 1e-4)) - exact(sign * (ETA - 1e-4))) / 2e-4
        assert_allclose(slopes, numeric, 1e-7, 1e-9)


def test_the_rest_of_a_softmax_or_an_average_is_exact():
    points = ETA[1:-1]
    x, (eta,) = unknowns(points.shape)
    scores = stack([eta, 0 * eta], 1)
    shares = el.exp(scores - logsumexp(scores, [1], True))
    for p in (along(shares, 1, 0), matmul(constant(np.eye(len(points))), el.sigmoid(eta))):
        assert_allclose(
            in_kernel(el.log1p(-p), x, points, True), special.log_expit(-points), 1e-13, 1e-15
        )


def test_the_tails_of_other_links():
    x, (eta,) = unknowns(ETA.shape)
    cloglog = 1 - el.exp(-el.exp(eta))
    with np.errstate(all="ignore"):
        exact = np.where(ETA < -100, ETA, np.log(-np.expm1(-np.exp(ETA))))
        assert_allclose(in_kernel(el.log(cloglog), x, ETA, True), exact, 1e-14, 1e-16)
        assert_allclose(in_kernel(el.log1p(-cloglog), x, ETA, True), -np.exp(ETA), 1e-14)
    shares = el.exp(eta) / total(el.exp(eta))
    assert_allclose(in_kernel(el.log(shares), x, ETA, True), special.log_softmax(ETA), 1e-14, 1e-16)
    mixture = el.log(0.3 * el.exp(eta) + 0.7 * el.exp(2 * eta))
    exact = np.logaddexp(np.log(0.3) + ETA, np.log(0.7) + 2 * ETA)
    assert_allclose(in_kernel(mixture, x, ETA, True), exact, 1e-14, 1e-15)


def test_the_tails_of_combined_probabilities():
    eta, log_p = ETA[1:-1], special.log_expit
    x, (a,) = unknowns(eta.shape)
    p, q = el.sigmoid(a), el.sigmoid(2 * a)
    either = 1 - (1 - p) * (1 - q)
    below = stack([constant(0 * eta), p, el.sigmoid(a + 1)])
    between = along(along(below, 0, slice(1, None)) - along(below, 0, slice(-1)), 0, 1)
    for node, exact in [
        (el.log1p(-(p * q)), np.logaddexp(log_p(-eta), log_p(eta) + log_p(-2 * eta))),
        (el.log(either), np.logaddexp(log_p(eta), log_p(-eta) + log_p(2 * eta))),
        (el.log1p(-either), log_p(-eta) + log_p(-2 * eta)),
        (el.log(between), np.log(-np.expm1(-1)) + log_p(eta + 1) + log_p(-eta)),
        (el.log(sum(el.exp(3 * a + k) for k in range(11))), 3 * eta + special.logsumexp(range(11))),
    ]:
        assert_allclose(in_kernel(node, x, eta, True), exact, 1e-13, 1e-15)


@pytest.mark.parametrize("add", [total, lambda x: along(x, 0, 0) + along(x, 0, 1)])
def test_a_mixture_with_weights_of_any_sign(add):
    x, (weights, logs) = unknowns((2,), (2,))
    node = el.log(add(weights * el.exp(logs)))
    assert in_kernel(node, x, [0.25, 0.5, -900, -900], True) == pytest.approx(np.log(0.75) - 900)
    for first in (-0.2, 0, 0.2):
        check_density(node, x, np.array([first, 1, 0.3, 0.5]))


def test_the_log_of_a_complement_is_exact_at_both_ends():
    x, (rate,) = unknowns((2,))
    found = in_kernel(el.log1p(-el.exp(-rate)), x, [1e-30, 50], True)
    assert_allclose(found, [np.log(1e-30), -np.exp(-50)], 1e-14)


def test_a_negative_rate_has_no_probability():
    x, (scale, eta) = unknowns((), ())
    assert np.isnan(in_kernel(el.log(1 - el.exp(-(scale * el.exp(eta)))), x, [-1, 0], True))


def test_a_mixture_of_probabilities_is_not_rounded_above_one():
    x, (a, eta) = unknowns((), ())
    p = el.sigmoid(a) + (1 - el.sigmoid(a)) * el.sigmoid(eta)
    evaluator = Density(el.where(el.less_equal(p, 1), el.log(p), -np.inf), x).evaluator()
    found = [evaluator.log_density(np.array([a, 50])) for a in np.linspace(-3, 3, 200)]
    assert_allclose(found, 0, atol=1e-15)


def test_a_rule_follows_a_chain_of_any_length():
    x, (z,) = unknowns((3000,))
    survival = constant(1.0)
    for t in range(z.size):
        survival *= el.sigmoid(along(z, 0, t))
    (node,) = simplify([el.log(survival)])
    assert in_numpy(node, np.zeros(x.size)) == pytest.approx(-z.size * np.log(2))


def test_common_subexpressions_run_once():
    _, (a,) = unknowns((5,))
    (node,) = simplify([el.exp(2 * a) + el.exp(a * 2) / el.exp(2 * (a + 0))])
    assert sum(x.op is el.exp for x in in_order([node])) == 1


def random_step(rng, a, b):
    """Return a bounded, smooth function of two arrays that broadcast."""
    unary = [el.tanh, el.sin, el.sigmoid, el.erf, lambda x: el.log(el.sigmoid(x)), lambda x: -x]
    unary += [lambda x: 1 / (1 + el.exp(x)), lambda x: el.log(1.5 + el.cos(x)), lambda x: x / 2]
    unary += [lambda x: el.square(el.tanh(x)), lambda x: el.gammaln(2 + el.sin(x)), lambda x: x]
    binary = [el.add, el.subtract, el.multiply, el.logaddexp, lambda a, b: a / (1 + b * b)]
    binary += [lambda a, b: el.where(rng.random(a.shape) < 0.5, a, b), el.times]
    x = rng.choice(unary)(rng.choice(binary)(a, b))
    if not x.ndim or rng.random() < 0.4:
        return x
    axis = int(rng.integers(x.ndim))
    n = x.shape[axis]
    index = constant(rng.choice([np.sort, np.copy])(rng.integers(max(1, n // 9), size=n)))
    last, few = x.shape[-1], int(rng.integers(1, 6))
    moves = [
        lambda: total(x, [axis], True) / n,
        lambda: largest(x + 1e3 * (rng.permutation(x.size).reshape(x.shape)), [axis], True) / 1e9,
        lambda: logsumexp(x, [axis], True) - np.log(n),
        lambda: take(x, index, axis),
        lambda: scatter(x, constant(rng.integers(x.shape[0], size=x.shape[0])), x.shape[0]),
        lambda: cumsum(x, axis, rng.random() < 0.5) / n,
        lambda: recurrence(el.tanh(x) / 2, x, axis),
        lambda: along(x, axis, slice(None, None, -1)),
        lambda: concatenate([along(x, axis, slice(1, None)), along(x, axis, slice(1))], axis),
        lambda: reshape(arrange(x, rng.permutation(x.ndim).tolist()), x.shape),
        lambda: total(stack([x, el.cos(x)], axis), [axis]),
        lambda: matmul(
            el.tanh(matmul(x, constant(rng.normal(size=(last, few)) / last))),
            constant(rng.normal(size=(few, last))),
        ),
        lambda: matmul(x, matmul(transpose(x), x)) / x.size if x.ndim > 1 and last < 99 else x,
        lambda: random_loop(x) if x.shape[0] < 20 else x,
    ]
    return rng.choice(moves)()


def random_loop(x):
    state, entry = placeholder(x.shape[1:]), placeholder(x.shape[1:])
    following = el.sin(state * entry + total(state) / state.size)
    return scan([State(state, following, along(x, 0, 0))], {entry: x}, [following], x.shape[0])[0]


@pytest.mark.parametrize("seed", range(150))
def test_random_graphs(seed):
    rng = np.random.default_rng(seed)
    full = rng.permutation(
        [rng.integers(1, 4), rng.integers(1, 12), rng.choice([5, 70, 300, 1100])]
    )

    def shape():
        return tuple(np.where(rng.random(3) < 0.7, full, 1)[rng.integers(4) :].tolist())

    x, nodes = unknowns(*(shape() for _ in range(3)))
    for _ in range(12):
        a, b = (nodes[index] for index in rng.integers(len(nodes), size=2))
        if rng.random() < 0.3:  # data, often with few distinct rows
            b = constant(rng.choice([np.round, np.copy])(rng.normal(size=shape())))
        nodes.append(random_step(rng, a, b))
    value = sum(total(node * rng.choice([1, -2])) / node.size for node in nodes[-6:])
    check_density(value, x, rng.normal(size=x.size), step=1e-5)
