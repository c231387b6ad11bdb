"""The rewrites that remove work: that they apply, and that they change no number."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest

from priory._graph.node import constant, in_order
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import diagonal, take
from priory._graph.ops.linalg import cholesky, matmul, solve_triangular
from priory._graph.ops.movement import along, concatenate, reshape, stack, transpose
from priory._graph.ops.recurrence import RECURRENCE
from priory._graph.ops.reductions import logsumexp, total
from priory._graph.ops.scan import SCAN
from priory._graph.ops.shortcut import WITH_SLOPES
from priory._graph.program import Density
from priory._graph.rewrite import rewrite_density
from priory._graph.rewrite.linear import linear_form
from tests.graph.running import check_density, unknowns
from tests.pymc import posteriordb

N = 3000
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(N, 4)), RNG.normal(size=N)
GROUP, SEASON = constant(RNG.integers(30, size=N)), constant(RNG.integers(4, size=N))
SPARSE = constant(np.minimum(RNG.geometric(0.25, N), 30) - 1)  # some groups have one row, or none


def computed(value):
    return [node for node in in_order(rewrite_density(value)) if not node.is_constant]


def normal(residual, sigma):
    log_prob = -0.5 * el.square(residual * (1 / sigma)) - el.log(sigma)
    return total(el.where(el.less(0, sigma), log_prob, -np.inf))


# Each takes two effects for each of 30 groups, four coefficients, and a number.
LIKELIHOODS = {
    "a mean": lambda a, b, c, s: normal(Y - along(c, 0, 0), s),
    "a product": lambda a, b, c, s: normal(Y - matmul(constant(X), c) - el.sin(s), s),
    "from the left": lambda a, b, c, s: normal(matmul(c, constant(X.T)) - Y, s),
    "by columns": lambda a, b, c, s: normal(Y - sum(along(c, 0, k) * X[:, k] for k in range(4)), s),
    "a summed row": lambda a, b, c, s: normal(Y - total(X * c, [1]), s),
    "known errors": lambda a, b, c, s: normal(Y - matmul(constant(X), c), constant(np.exp(Y))),
    "a scaled mean": lambda a, b, c, s: normal(Y - s * (1 + matmul(constant(X), el.exp(c))) / 3, s),
    "two lines": lambda a, b, c, s: normal(Y - el.where(Y > 0, s * X[:, 0], along(c, 0, 1)), s),
    "intercepts": lambda a, b, c, s: normal(Y - (2 + s * take(a, GROUP)), s),
    "slopes": lambda a, b, c, s: normal(Y - take(a, GROUP) - take(b, GROUP) * X[:, 0], s),
    "small groups": lambda a, b, c, s: normal(Y - take(a, SPARSE) - take(b, SPARSE) * X[:, 0], s),
    "slopes in a table": lambda a, b, c, s: normal(
        Y - total(take(stack([a, b], 1), GROUP) * X[:, :2], [1]) - matmul(constant(X), c), s
    ),
    "a group's own column": lambda a, b, c, s: normal(
        Y - take(a, GROUP) - take(b, GROUP) * np.sqrt(GROUP.value), s
    ),
    "crossed": lambda a, b, c, s: normal(Y - take(a, GROUP) - take(c, SEASON), s),
    "nested": lambda a, b, c, s: normal(
        Y - take(a, GROUP) - take(c, constant(GROUP.value // 9)), s
    ),
    "a scale by group": lambda a, b, c, s: normal(
        Y - take(a, GROUP) - s * X[:, 0], take(el.exp(b), GROUP)
    ),
    "a scale by season": lambda a, b, c, s: normal(Y - take(a, GROUP), el.exp(take(c, SEASON))),
    "a panel": lambda a, b, c, s: normal(Y.reshape(100, 30) - a - b * np.arange(100)[:, None], s),
    "several outputs": lambda a, b, c, s: normal(
        X[:, 2:] - matmul(constant(X[:, :2]), reshape(c, (2, 2))), s
    ),
}


@pytest.mark.parametrize("name", LIKELIHOODS)
def test_a_linear_normal_likelihood_needs_no_rows(name, rng):
    x, arguments = unknowns((30,), (30,), (4,), ())
    value = LIKELIHOODS[name](*arguments)
    assert max(node.size for node in computed(value)) < N / 10
    evaluator = check_density(value, x, rng.uniform(0.2, 1, x.size))
    if name not in ("known errors", "a scale by group", "a scale by season"):
        assert evaluator.log_density(-np.ones(x.size)) == -np.inf


@pytest.mark.parametrize("index", [GROUP, SEASON])
def test_an_unknown_that_no_row_counts_may_be_nan(index, rng):
    x, (a, b) = unknowns((30,), (30,))
    mean, is_used = take(el.log(a), index), index.value > 0
    point = np.append(-1, rng.uniform(0.5, 1, x.size - 1))
    for value in (
        total(el.where(is_used, el.square(np.where(is_used, Y, np.nan) - mean), 0)),
        total(el.square(Y - el.where(is_used, mean, 0))),
        total(el.square(Y - el.where(is_used, mean, 0) - take(b, GROUP))),
    ):
        assert max(node.size for node in computed(value)) < N / 2
        check_density(value, x, point)


def test_a_product_of_products_is_not_expanded(rng):
    x, (z,) = unknowns((40,))
    mean = matmul(constant(rng.normal(size=(N, 40))), matmul(constant(np.tri(40)), z))
    assert z not in {source for source, _ in linear_form(mean).columns}
    check_density(total(el.square(Y - mean)), x, rng.normal(size=x.size))


def check_least_squares(design, y, groups=None):
    """Compare with exact fractions, near the mode, where the most digits cancel."""
    n_columns, n_groups = design.shape[1], 1 if groups is None else groups.max() + 1
    x, (beta,) = unknowns((n_groups, n_columns))
    if groups is None:
        groups, mean = np.zeros(len(y), int), matmul(constant(design), along(beta, 0, 0))
    else:
        mean = total(take(beta, constant(groups)) * design, [1])
    value = total(el.square(y - mean))
    assert max(node.size for node in computed(value)) < len(y) / 3
    mode = np.array(
        [np.linalg.lstsq(design[groups == g], y[groups == g])[0] for g in range(n_groups)]
    )
    point = mode + 1e-3 * y.std() / np.abs(design).max(axis=0)
    exact = np.vectorize(Fraction, [object])
    residuals = exact(y) - (exact(design) * exact(point)[groups]).sum(axis=1)
    slopes = [-2 * residuals[groups == g] @ exact(design[groups == g]) for g in range(n_groups)]
    found, gradient = Density(value, x).evaluator().value_and_gradient(point.ravel())
    assert found == pytest.approx(float(residuals @ residuals), rel=1e-9)
    # The gradient is nearly zero here, so measure it by its spread over the posterior.
    spread = np.tile(np.linalg.norm(design, axis=0), n_groups) * np.sqrt(found / len(y))
    # No method can do better than the change that the point's own last digits make.
    last_digits = 2 * (np.abs(design.T) @ np.abs(design) @ np.spacing(np.abs(point)).T).T.ravel()
    errors = np.abs(gradient - np.ravel(slopes).astype(float))
    assert np.all(errors <= np.maximum(1e-9 * spread, 4 * last_digits))


def test_kilpisjarvi_keeps_its_digits(data_folder):
    check_least_squares(
        *posteriordb.design("kilpisjarvi", posteriordb.read(data_folder, "kilpisjarvi")[0])
    )


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("gap", [1e-2, 1e-5, 0])
def test_collinear_columns_keep_their_digits(gap, grouped, rng):
    year = 4000 + np.arange(400.0) / 7
    design = np.column_stack([np.ones(400), year, year + 40 * gap * rng.normal(size=400)])
    y = 9 + 0.02 * (year - 4000) + rng.normal(size=400)
    check_least_squares(design, y, np.arange(400) % 5 if grouped else None)


def bernoulli(y, eta):
    p = el.sigmoid(eta)
    return total(el.times(y, el.log(p)) + el.times(1 - y, el.log1p(-p)))


def test_equal_rows_are_evaluated_once(rng):
    x, (a, c) = unknowns((30,), (4, 3))
    levels = constant(np.sign(X))
    for value in (
        bernoulli(Y > 0, take(a, SEASON) + matmul(levels, along(c, 1, 0))),
        total(el.times(Y[:, None] > [-1, 0, 1], el.tanh(matmul(levels, c)))),
        total(logsumexp(stack([take(a, GROUP), np.round(Y) * total(c)]), [0])),
    ):
        assert max(node.size for node in computed(value)) < N / 5
        check_density(value, x, rng.normal(size=x.size))


def test_gammaln_runs_once_for_each_distinct_count(rng):
    x, (c, alpha) = unknowns((4,), ())
    y, odds = rng.poisson(5, N), matmul(constant(X), c) - el.log(alpha)
    value = total(
        el.gammaln(y + alpha) - el.gammaln(alpha) + y * odds - (y + alpha) * el.softplus(odds)
    )
    assert {node.size for node in computed(value) if node.op is el.gammaln} == {1, len(set(y))}
    check_density(value, x, rng.uniform(0.5, 1, x.size))


def test_a_bernoulli_row_takes_one_softplus(rng):
    x, (c,) = unknowns((4,))
    value = bernoulli(Y > 0, matmul(constant(X), c))
    assert sum(node.op is el.softplus for node in computed(value)) == 1
    check_density(value, x, rng.normal(size=x.size))
    check_density(value, x, np.zeros(x.size))


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_an_outcome_is_joined_to_one_other_at_most(order, rng):
    x, (z,) = unknowns((9,))
    spellings = 2 * z, -2 * z, -(2 * z)
    value = sum(total(el.times(np.arange(9) % 3 == k, el.softplus(spellings[k]))) for k in order)
    check_density(value, x, rng.normal(size=x.size))


@pytest.mark.parametrize("columns", [(), (7,)])
def test_a_multinormal_is_differentiated_by_its_covariance(columns, rng):
    x, (a, residuals) = unknowns((12, 12), (12, *columns))
    factor = cholesky(a + 9 * np.eye(12))
    value = -total(el.square(solve_triangular(factor, residuals, True))) - 3 * total(
        el.log(diagonal(factor))
    )
    assert sum(node.op is WITH_SLOPES for node in computed(value)) == 2
    check_density(value, x, rng.uniform(-1, 1, x.size))


def garch(p, z, n):
    mu, a, b = (along(p, 0, k) for k in range(3))
    variances = [constant(1.0)]
    for y in Y[: n - 1]:
        variances.append(0.1 + a * el.square(y - mu) + b * variances[-1])
    return normal(Y[:n] - mu, el.sqrt(stack(variances)))


def running_total(p, z, n):
    error, value = constant(0.0), 0
    for t in range(1, n):
        error = Y[t] - along(p, 0, 0) * Y[t - 1] - along(p, 0, 1) * error
        value = value - el.square(error) + el.log(1 + el.square(error))
    return value + error  # the last state is used again


def chained(p, z, n):
    value = normal(along(z, 0, 0), 1.0 + along(p, 0, 0))
    for t in range(1, n):
        value += normal(along(z, 0, t) - el.tanh(along(z, 0, t - 1)), along(p, 0, 0))
        value += normal(Y[t] - along(z, 0, t), along(p, 0, 1))
    return value


def second_order(p, z, n):
    path = [along(p, 0, 0), along(p, 0, 1)]
    for t in range(n):
        path.append(el.sin(path[-1]) - 0.3 * path[-2] + along(z, 0, t))
    return normal(concatenate([reshape(x, [1]) for x in path]) - Y[: n + 2], along(p, 0, 2))


def epidemic(p, z, n):
    healthy, ill, cases = constant(0.99), 0.1 * along(p, 0, 2), []
    for _ in range(n):
        new = along(p, 0, 0) * healthy * ill
        healthy, ill = healthy - new, ill + new - along(p, 0, 1) * ill / 4
        cases.append(ill)
    return normal(stack(cases) - Y[:n], constant(2.0))


def vector_state(p, z, n):
    state, states = p, []
    for t in range(n):
        state = el.tanh(matmul(constant(X[:3, :3] / 3), state) + X[t, :3] * along(z, 0, t))
        states.append(state)
    return total(el.square(transpose(stack(states, 1)) - X[:n, 1:]))


def two_kinds(p, z, n):
    parts = [el.sin(along(z, 0, t)) if Y[t] > 0 else along(p, 0, 0) * Y[t] for t in range(n)]
    return total(el.exp(stack(parts)) * X[:n, 0])


@pytest.mark.parametrize(
    ("model", "loop"),
    [
        (garch, {RECURRENCE}),
        (running_total, {RECURRENCE}),
        (chained, set()),
        (second_order, {SCAN}),
        (epidemic, {SCAN}),
        (vector_state, {SCAN}),
        (two_kinds, set()),
    ],
)
def test_a_python_loop_is_rolled_up(model, loop, rng):
    x, (p, z) = unknowns((3,), (200,))
    short, long = (computed(model(p, z, n)) for n in (100, 200))
    assert len(long) < 1.1 * len(short) < 330
    assert {node.op for node in long} & {RECURRENCE, SCAN} == loop
    for n in (11, 17, 60):
        check_density(model(p, z, n), x, rng.uniform(0.2, 0.8, x.size), step=1e-5)
