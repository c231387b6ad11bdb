"""Functions as people write them: each case is compared with its own recording."""

import abc
import collections
import copy
import dataclasses
import functools
import itertools
import logging
import math
import operator
import types
import warnings
from math import exp, log, pi, sqrt

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

from tests.recording.comparing import check

RNG = np.random.default_rng(0)
X = np.sort(RNG.uniform(0, 2, 30))
Y = 0.5 + X + 0.3 * RNG.standard_normal(30)
GROUP = RNG.integers(3, size=30)
TABLE = pd.DataFrame({"x": X, "y": Y, "kind": np.array(["a", "b", "c"])[GROUP]}, np.arange(30) * 2)
GAPPY = TABLE.assign(y=np.where(X > 1.7, np.nan, Y))
RECORDS = np.rec.fromarrays([X, Y], names="x,y")
LIMITS = {"a": (0, 2), "b": (-1, 3), "c": (0.1, 5)}
SETTINGS = types.SimpleNamespace(x=X, power=2)
CASES = []


def case(function):
    CASES.append(function)
    return function


def misfit(a, b, c):
    return -0.5 * np.sum((Y - a - b * X) ** 2 / c**2 + np.log(2 * np.pi * c**2))


def box(theta):
    a, b, c = theta
    if 0 < a < 2 and -1 < b < 3 and c > 0:
        return 0.0
    return -np.inf


# Branches


@case
def prior_then_likelihood(theta):
    prior = box(theta)
    if not np.isfinite(prior):
        return -np.inf
    return prior + misfit(*theta)


@case
def early_returns_with_or(theta):
    if theta[0] < 0 or theta[1] < 0:
        return float("-inf")
    if not (theta[2] > 0.1):
        return -math.inf
    return misfit(*theta)


@case
def any_and_all(theta):
    if np.any(theta < 0) or not (theta[1:] < np.array([2, 3])).all():
        return -np.inf
    return misfit(*theta)


@case
def builtin_any_of_a_generator(theta):
    if any(not low < value < high for value, (low, high) in zip(theta, LIMITS.values())):
        return -np.inf
    return misfit(*theta) if all(theta < 1.9) else -1e30


@case
def a_ladder_of_ranges(theta):
    if theta[0] < 0:
        value = theta[1]
    elif 0 <= theta[0] < 1:
        value = theta[1] * theta[0]
    elif theta[0] >= 1:
        value = theta[2]
    return -(value**2)


@case
def a_test_for_each_row(theta):
    total = 0
    for x, y in zip(X, Y):
        if x < theta[2]:
            mean = theta[0]
        else:
            mean = theta[0] + theta[1] * (x - theta[2])
        total -= (y - mean) ** 2
    return total


@case
def a_test_for_each_row_that_appends_or_skips(theta):
    means, extra = [], np.zeros(len(X))
    for i, x in enumerate(X):
        means.append(theta[0] if x < theta[2] else theta[1] * x)
        if x > theta[1]:
            continue
        extra[i] = theta[0] * x
    return -np.sum((Y - np.array(means) - extra) ** 2)


def broken_line(x, knee, slope):
    if x < knee:
        return 0
    return slope * (x - knee)


@case
def a_helper_that_branches_for_each_row(theta):
    return -sum((y - theta[0] - broken_line(x, theta[2], theta[1])) ** 2 for x, y in zip(X, Y))


@case
def a_vectorized_helper(theta):
    return -np.sum((Y - np.vectorize(broken_line, otypes=[float])(X, theta[2], theta[1])) ** 2)


@case
def a_prior_that_adds_up_infinities(theta):
    prior = 0.0
    for value, name in itertools.product(theta, LIMITS):
        if value < LIMITS[name][0] - 0.2:
            prior += -np.inf
        elif value > LIMITS[name][1]:
            prior = -np.inf
        else:
            prior -= value
    return prior


@case
def a_flag_from_a_helper(theta):
    def is_inside():
        for value in theta:
            if value < 0:
                return False
        return True

    return [-np.inf, -(theta @ theta)][is_inside()]


def line_or_nothing(theta):
    if theta[2] < 0:
        return None
    return theta[0] + theta[1] * X


@case
def a_helper_that_may_give_none(theta):
    line = line_or_nothing(theta)
    return -np.inf if line is None else -np.sum((Y - line) ** 2)


@case
def newton_steps_that_stop_early(theta):
    root = 1 + theta[0] ** 2
    for _ in range(12):
        step = (root**2 - 1 - theta[1] ** 2) / (2 * root)
        root -= step
        if abs(step) < 1e-14:
            break
    return -root


def anomaly(mean_anomaly, eccentricity):
    guess, step = mean_anomaly, 1.0
    while np.max(np.abs(step)) > 1e-8:
        step = (guess - eccentricity * np.sin(guess) - mean_anomaly) / (
            1 - eccentricity * np.cos(guess)
        )
        guess = guess - step
    return guess


@case
def a_loop_until_an_array_converges(theta):
    return -np.sum((Y - anomaly(X * theta[0], np.tanh(theta[1]) / 2)) ** 2)


@case
def a_loop_until_each_row_converges(theta):
    return -sum((y - anomaly(x * theta[0], np.tanh(theta[1]) / 2)) ** 2 for x, y in zip(X, Y))


@case
def a_raise_and_an_assert(theta):
    if theta[0] < 0:
        raise ValueError("a is %f, and %s" % (theta[0], f"{theta[1]:.2f}"))
    assert theta[1] > 0
    return -np.sum(theta**2)


@case
def a_matrix_that_may_not_be_positive(theta):
    try:
        factor = linalg.cho_factor(np.array([[theta[0], theta[1]], [theta[1], 2.0]]))
    except np.linalg.LinAlgError:
        return -1e5
    return -Y[:2] @ linalg.cho_solve(factor, Y[:2])


@case
def a_domain_error_that_is_caught(theta):
    try:
        return math.log(theta[0]) - math.sqrt(theta[1])
    except ValueError:
        return -(theta[2] ** 2) - 50


@case
def nan_becomes_zero_density(theta):
    value = np.log(theta[0]) - theta[1] ** 2
    return -np.inf if np.isnan(value) else value


# Python's own functions


@case
def math_and_builtins(theta):
    a, b, c = map(float, theta)
    scale = max(c, 0.1, abs(b))
    terms = [exp(-a * a), sqrt(scale), log(scale, 10), math.lgamma(scale), math.atan2(a, b)]
    return -sum(terms) / pi + min(terms) + math.fsum(terms) + math.prod(terms) + pow(a, 2)


@case
def whole_numbers(theta):
    a, b, c = theta
    return int(3 * a) + round(b) + math.floor(c) + round(a, 1) + divmod(b, 0.3)[1] + (a > b) * c


@case
def sorting_and_extremes(theta):
    return sorted(theta)[1] * max(theta) - min(theta * X[:3]) + sum(theta) + len(theta)


@case
def questions_about_types(theta):
    a = theta[0]
    is_right = isinstance(a, float) and isinstance(theta, (list, np.ndarray)) and np.isscalar(a)
    is_right = is_right and type(theta) is np.ndarray and not hasattr(a, "__len__")
    return -(a**2) if is_right else a


@case
def imports_inside(theta):
    import math as m

    import scipy.special
    from numpy import array
    from scipy.stats import norm

    return m.sin(theta[0]) + scipy.special.erf(theta[1]) + norm.logpdf(array([theta[2]]))[0]


@case
def reports_and_contexts(theta):
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.warn(f"at {theta}", stacklevel=1)
        logging.getLogger("case").debug("at %s", theta)
        print(theta, end="\r")
        return -np.sum(theta**2)


@case
def the_standard_library(theta):
    point = collections.namedtuple("Point", "a b c")(*theta)
    named = dict(zip(LIMITS, copy.deepcopy(theta)))
    product = functools.reduce(operator.mul, named.values())
    return functools.partial(misfit, point.a, c=1.0)(named["b"]) + product


@functools.lru_cache
def cached_square(value):
    return value**2


@case
def a_cached_helper(theta):
    return -cached_square(theta[0]) - cached_square(2.0) * theta[1]


# Arrays that are built and changed


@case
def zeros_filled_in_a_loop(theta):
    level = np.zeros(len(Y))
    level[0] = theta[0]
    for t in range(1, len(Y)):
        level[t] = 0.5 * theta[1] * level[t - 1] + theta[2] * Y[t - 1]
    return -np.sum((Y - level) ** 2)


@case
def a_matrix_filled_by_rows(theta):
    matrix = np.empty((3, 3))
    for i in range(3):
        for j in range(3):
            matrix[i][j] = theta[i] * theta[j] + (i == j)
    matrix[:, 0] *= 2
    matrix[np.diag_indices(3)] += theta**2
    return -np.linalg.slogdet(matrix)[1]


@case
def writes_through_views(theta):
    table = np.outer(theta, X[:4])
    row, turned, same = table[1], table.T, np.asarray(table)
    row += theta[0]
    turned[0, 2] = 5
    same.reshape(-1)[1::5] *= theta[2]
    return -np.sum(table**2) + row[1]


@case
def a_copy_of_data_is_changed(theta):
    residual = Y.copy()
    residual -= theta[0]
    residual[GROUP == 1] /= theta[1]
    counts = np.zeros(3, dtype=int)
    counts[0] = 5 * theta[2]
    return -residual @ residual + counts.sum()


@case
def the_parameters_are_changed(theta):
    theta[0] = np.exp(theta[0])
    theta[1:] **= 2
    return -theta.sum()


SCRATCH = np.zeros(30)


@case
def a_scratch_array(theta):
    SCRATCH[:] = theta[0]
    np.multiply(SCRATCH, X, out=SCRATCH)
    return -np.sum((Y - SCRATCH) ** 2)


@case
def unpacking_and_slicing(theta):
    first, *rest = theta
    both = np.array([[first, 1], rest])
    return -np.sum((Y - theta[GROUP]) ** 2) + both[-1, ::-1] @ theta[:2] + theta[[0, 2]].prod()


# Masks that depend on the parameters


@case
def two_sides_of_a_change(theta):
    early = theta[2] > X
    return -np.sum((Y[early] - theta[0]) ** 2) - np.sum((Y[~early] - theta[1] * X[~early]) ** 2)


@case
def assignment_under_a_mask(theta):
    mean = np.ones_like(X) * theta[0]
    late = theta[2] < X
    mean[late] = theta[1] * np.log(X[late] - theta[2])
    mean[mean < 0] = 0
    mean[np.where(theta[1] > X)] += 1
    return -np.sum((Y - mean) ** 2)


@case
def counts_and_means_of_a_selection(theta):
    kept = Y[np.abs(Y - theta[0]) < 1]
    if len(kept) < 2:
        return -np.inf
    inner = kept[kept > theta[1]]
    return kept.mean() * theta[2] + kept.std() + kept.size + inner.sum() + kept.max() + kept[-1]


@case
def pieces_joined_end_to_end(theta):
    early, late = X[theta[2] >= X], X[theta[2] < X]
    mean = np.concatenate([np.full(len(early), theta[0]), theta[1] * late])
    return -np.sum((Y - mean) ** 2)


@case
def a_slice_that_ends_at_a_parameter(theta):
    cut = int(10 * theta[2])
    mean = np.empty(30)
    mean[:cut], mean[cut:] = theta[0], theta[1]
    return -np.sum((Y - mean) ** 2) + np.sum(stats.norm.logpdf(Y[:cut], theta[0])) + Y[cut]


@case
def positions_from_where(theta):
    rows = np.where(theta[0] < X)[0]
    if rows.size == 0:
        return -np.inf
    return np.dot(X[rows], Y[rows]) * theta[1] + X[rows[0]] + np.trapezoid(Y[rows], X[rows])


# Tables


@case
def columns_of_pandas(theta):
    residual = TABLE["y"] - theta[0] - theta[1] * TABLE.x
    chosen = residual[TABLE.kind == "a"]
    return -(residual**2).sum() + chosen.std() + residual[4] + residual.iloc[4] + np.std(residual)


@case
def pandas_skips_gaps(theta):
    residual = GAPPY.y - theta[0]
    return -np.sum(residual**2) + residual.mean() + np.nansum(residual.values) + residual.max()


@case
def a_table_times_the_parameters(theta):
    design = TABLE[["x", "y"]]
    return -np.sum((design @ theta[:2]) ** 2) + np.dot(design, theta[1:]).sum()


@case
def rows_and_groups_of_a_table(theta):
    total = sum(-((row.y - theta[0] * row.x) ** 2) for row in TABLE.itertuples())
    for k, (_, rows) in enumerate(TABLE.groupby("kind")):
        total += stats.norm(theta[k], 2).logpdf(rows["y"]).sum()
    return total + TABLE.loc[TABLE.x > theta[1], "y"].sum() + TABLE[TABLE.x < theta[2]].y.sum()


@case
def a_new_column(theta):
    table = TABLE.copy()
    table["mean"] = theta[0] + table["x"].apply(lambda x: math.sin(theta[1] * x))
    return -((table.y - table["mean"]) ** 2).sum()


@case
def other_holders_of_data(theta):
    listed = X.tolist()
    total = np.sum((RECORDS["y"] - theta[0] * RECORDS.x) ** SETTINGS.power)
    return -total - np.sum((listed - theta[1] * SETTINGS.x.astype(np.float32)) ** 2)


@case
def parts_of_a_table_with_a_new_column(theta):
    table = TABLE.assign(residual=lambda rows: rows.y - theta[0])
    table.loc[table.kind == "a", "residual"] = theta[1]
    table.x = table.kind.map({"a": theta[0], "b": theta[1], "c": theta[2]})
    total = table[table.kind == "b"].residual.median() + table.loc[table.y > 1, "x"].sum()
    total += sum(rows.residual.std() for _, rows in table.groupby("kind"))
    return total - (table.groupby("kind")["residual"].mean() ** 2).sum()


@case
def a_table_and_a_column_made_inside(theta):
    named = pd.Series(theta, index=[*"abc"])
    table = pd.DataFrame({"y": Y, "fit": named.a + named["b"] * X})
    residual = same = table.y - table.fit
    residual *= named.loc["c"]
    residual.iloc[0] = 0
    return -(same**2).groupby(GROUP).sum().max() + residual.count()


# What only identity tells apart


def is_allowed(theta):
    if theta[0] < 0.2:
        return False
    return True


@case
def truths_are_pythons_own(theta):
    if is_allowed(theta) is False or bool(theta[1] > 1.5) is True:
        return -np.inf
    return is_allowed(theta[1:]) + is_allowed(theta[2:]) + math.isfinite(theta[0]) * theta[1]


@case
def truths_of_floats_add_up(theta):
    a, b, c = theta.tolist()
    return ((a > 1.5) + (b > 1)) * c


def either(a, b, value):
    if value < 0.5:
        return a
    return b


@case
def a_helper_returns_one_of_its_arguments(theta):
    first, second, low, high = X * theta[0], Y * theta[0], [], []
    chosen = either(first, second, theta[1])
    chosen *= 2
    either(low, high, theta[2]).append(theta[0])
    return first.sum() - sum(low)


@case
def views_and_copies_are_numpys(theta):
    table = np.outer(theta, X[:2])
    table.T.ravel()[0] = 9
    np.split(table, [1])[1][0] = theta[2] ** 2
    table.astype(float, copy=False)[2] *= 2
    selected = same = Y[X < theta[0]]
    selected *= theta[1]
    table.shape = (2, 3)
    return np.sum(table[0] ** 2) + table[1, 2] + same.sum()


@case
def an_index_that_may_be_out_of_bounds(theta):
    try:
        return X[int(25 * theta[0])] * theta[1]
    except IndexError:
        return -(theta[2] ** 2)


# Objects


class Model(abc.ABC):
    weight = 0.5

    def __init__(self):
        self.data, self.last = {"x": X, "y": Y}, None

    @abc.abstractmethod
    def mean(self): ...

    def prior(self, theta):
        return box(theta)

    def __call__(self, theta):
        self.update(theta)
        return self.prior(theta) - self.weight * np.sum(self.residual**2)

    @property
    def residual(self):
        return self.data["y"] - self.mean()


class Line(Model):
    def update(self, theta):
        self.slope = theta[1]
        if theta[0] > 1:
            self.last = np.array([theta[0], 1.0])
        else:
            self.last = np.zeros(2)

    def mean(self):
        return self.last.sum() + self.slope * self.scaled(self.data["x"])

    def prior(self, theta):
        return super().prior(theta) + math.log(theta[2] ** 2)

    @staticmethod
    def scaled(x):
        return x / 2


@dataclasses.dataclass(frozen=True, slots=True)
class Gaussian:
    mean: float
    width: float = 1.0

    def log_density(self, x):
        return -math.pow((x - self.mean) / self.width, 2)


PRIORS = [Gaussian(0.5), Gaussian(1.0, 2.0)]


@case
def data_classes(theta):
    return sum(p.log_density(x) for p, x in zip([*PRIORS, Gaussian(theta[0])], theta))


def closure_over(y):
    def likelihood(theta, power=2):
        return -np.sum(np.abs(y - math.exp(theta[0])) ** power)

    return likelihood


CASES += [Line(), Line().__call__, closure_over(Y), functools.partial(closure_over(X), power=3)]


@pytest.mark.parametrize("function", CASES, ids=lambda f: getattr(f, "__name__", type(f).__name__))
def test_a_recording_matches_its_function(function):
    check(function)


def test_args_may_be_arrays_tables_and_functions():
    def density(theta, x, table, model):
        return -np.sum((table["y"].to_numpy() - model(x, *theta)) ** 2)

    check(density, args=(X, TABLE, lambda x, a, b, c: a * math.cos(b) + np.exp(-c * x)))


def test_a_function_with_no_source_is_recorded():
    names = {"math": math}
    exec("def f(t): return -math.exp(t[0]) if t[1] > 0 else -abs(t[2])", names)
    check(names["f"])


def test_helpers_in_the_users_own_module_are_followed():
    module = types.ModuleType("physics")
    exec("import math\nC = 3.0\ndef energy(m): return math.pow(m * C, 2)", vars(module))
    check(lambda theta: -module.energy(theta[0]) * module.C)


def test_a_numba_helper_is_followed():
    numba = pytest.importorskip("numba")
    helper = numba.njit(lambda a: math.exp(-a * a))
    check(lambda theta: helper(theta[0]))
