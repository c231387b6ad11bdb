"""The estimators' network, change of basis and sampler, each against an exact answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.linalg import block_diag

from priory._base.validation import private_generators
from priory._core.dispatch import kernel
from priory._estimators.ensemble import Ensemble, Member
from priory._estimators.families import Classes, Observations
from priory._estimators.gaussian import DualGaussian, PrimalGaussian
from priory._estimators.metric import Basis, Metric
from priory._estimators.priors import Prior
from priory._estimators.recipe import RECIPE, Design, Settings
from priory._estimators.sampled import run_chains
from priory._estimators.task import Task
from priory._estimators.training import TrainingData
from priory._models.table_network import Inputs, TableLikelihood
from priory.reference._table_network import log_likelihood
from tests.estimators.families import FAMILIES, simulated
from tests.helpers import relative_error

NEVER = np.zeros(1, bool)
SAMPLED = Settings(None, None, False, "auto", 1.0, 1, False)


class Case:
    """A network with random rows and weights."""

    def __init__(
        self, name, hidden=(7, 5), activation="tanh", n_dense=11, n_sparse=9, laplace=False
    ):
        rng, n_rows = np.random.default_rng(0), 357
        self.family = family = FAMILIES[name]
        mostly_zero = rng.normal(size=(n_rows, n_sparse)) * (rng.random((n_rows, n_sparse)) < 0.2)
        inputs = Inputs(rng.normal(size=(n_rows, n_dense)), sparse.csr_array(mostly_zero))
        observed, weights = simulated(family, n_rows, rng), rng.uniform(1, 2, n_rows)
        self.data = TrainingData(inputs, observed, weights, np.arange(n_dense + n_sparse))
        self.design = Design(hidden, 1, activation=activation)
        settings = SAMPLED._replace(is_laplace=laplace)
        self.architecture = settings.architecture(self.design, self.data, family)
        self.x = rng.normal(0, 0.15, self.architecture.n_weights)

    def kernel(self, dtype="float64"):
        parts = self.architecture, self.family.function, self.family.offsets
        return TableLikelihood(*parts, self.data.packed(self.family), dtype)._evaluator()

    def twin(self):
        family, data = self.family, self.data
        rows = data.inputs, family.columns(data.observed), data.weights
        return log_likelihood(self.architecture, family.function, family.offsets, *rows, self.x)


SHAPES = {
    "usual": {},
    "linear": {"hidden": ()},
    "deep relu": {"hidden": (33, 3, 9), "activation": "relu"},
    "dense only": {"hidden": (16,), "n_sparse": 0},
    "sparse only": {"n_dense": 0},
    "constant noise": {"laplace": True},
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", FAMILIES)
def test_the_kernel_matches_its_twin(name, shape, instruction_set):
    case = Case(name, **SHAPES[shape])
    value, gradient = case.twin()
    for dtype, tolerance in (("float64", 1e-10), ("float32", 1e-4)):
        likelihood = case.kernel(dtype)
        for _ in range(2):  # the workspace must be left clean
            found = likelihood.value_and_gradient(case.x)
            assert found[0] == pytest.approx(value, rel=tolerance)
            assert relative_error(found[1], gradient) < tolerance
    direction = 1e-6 * np.random.default_rng(1).normal(size=len(gradient))
    ahead, behind = (case.kernel().log_density(case.x + step) for step in (direction, -direction))
    assert (ahead - behind) / 2 == pytest.approx(gradient @ direction, rel=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_prediction_matches_the_forward_pass(shape, instruction_set):
    case = Case("hurdle", **SHAPES[shape])
    architecture, inputs, offsets = case.architecture, case.data.inputs, case.family.offsets
    shifts = np.random.default_rng(1).normal(0, 0.1, (5, 1, len(case.x)))
    draws = case.x + np.hstack([shifts, -shifts]).reshape(10, -1)
    parts = architecture, draws, np.tile(offsets, (10, 1)), np.ones(1), 1.0
    outputs = Ensemble(case.family, [Member(*parts)] * 2).outputs_on(case.data)
    expected = np.stack([architecture.forward(x, inputs, offsets)[0] for x in draws], axis=1)
    assert_allclose(outputs, np.tile(expected, (1, 2, 1)), atol=1e-12)

    linearised = Ensemble(case.family, [Member(*parts, case.x)]).outputs_on(case.data)
    at_mode, activations = architecture.forward(case.x, inputs, offsets)
    first = np.eye(len(offsets))[:, :1].repeat(case.data.n_rows, axis=1)
    expected = at_mode[0] + (draws - case.x) @ architecture.jacobian(
        case.x, inputs, activations, first
    )
    assert np.quantile(np.abs(linearised[0] - expected), 0.99) < 1e-8  # a ReLU may switch


def matrix_of(bases, shapes):
    blocks = []
    for (left, right, narrow, wide, spread), (n_rows, n_columns) in zip(bases, shapes, strict=True):
        if narrow is not None:
            right = (np.eye(n_columns) - narrow @ wide) * spread
        left = np.eye(n_rows) if left is None else left
        blocks.append(np.kron(left, np.eye(n_columns) if right is None else right.T))
    return block_diag(*blocks)


def random_bases(shapes):
    normal = np.random.default_rng(1).standard_normal
    first, linear, second, last, constants, sparse = shapes
    return [
        Basis(
            normal((first[0],) * 2),
            None,
            normal((first[1], 3)),
            normal((3, first[1])),
            normal(first[1]),
        ),
        Basis(None, normal((linear[1],) * 2)),
        Basis(normal((second[0],) * 2), normal((second[1],) * 2)),
        Basis(normal((last[0],) * 2)),
        Basis(None, normal((constants[1],) * 2)),
        Basis(None, normal((sparse[1],) * 2)),
    ]


def test_a_trajectory_is_the_leapfrog_method_in_the_stated_basis(instruction_set):
    case, rng = Case("ordinal"), np.random.default_rng(2)
    likelihood, bases, ndim = case.kernel(), random_bases(case.architecture.shapes), len(case.x)
    scales, precision, start = (
        rng.uniform(1e-3, 2e-3, ndim),
        rng.uniform(1, 9, ndim),
        rng.normal(size=ndim),
    )
    matrix = matrix_of(bases, case.architecture.shapes) * scales

    def energy_and_force(x, momentum):
        value, gradient = likelihood.value_and_gradient(x)
        return (momentum @ momentum + precision @ x**2) / 2 - value, (
            gradient - precision * x
        ) @ matrix

    x, momentum, path = case.x, start, []
    for _ in range(6):
        momentum = momentum + 0.1 * energy_and_force(x, momentum)[1]
        x = x + 0.2 * matrix @ momentum
        momentum = momentum + 0.1 * energy_and_force(x, momentum)[1]
        path.append([energy_and_force(x, momentum)[0] - energy_and_force(case.x, start)[0], *x])
    dynamics, points, moving = (
        kernel("estimator").Dynamics(likelihood, bases),
        np.empty((2, ndim)),
        start.copy(),
    )
    rises = dynamics.trajectory(case.x, precision, scales, moving, 0.2, 3, points, NEVER)
    assert_allclose(np.column_stack([rises, points]), path[2::3], atol=1e-8)
    assert_allclose(moving, momentum, atol=1e-8)


@pytest.mark.parametrize("n_dense", [11, 90], ids=["rotation", "reflections"])
def test_the_metric_makes_a_linear_model_round(n_dense):
    case, rng = Case("binary", hidden=(), n_dense=n_dense, n_sparse=0), np.random.default_rng(0)
    X = case.data.inputs.dense
    X += 3 * X[:, :5] @ rng.normal(size=(5, n_dense))  # five strong factors
    prior = Prior.of(case.architecture, case.design, case.family, case.data)
    metric, precision = (
        Metric(case.architecture, case.family, case.data, prior),
        prior.guess[prior.group],
    )
    state = metric.blank_entries() | {"position": 0 * case.x, "offsets": case.family.offsets}
    metric.refresh(state, 1, rng)
    metric.learn(state, precision)
    matrix = matrix_of(metric.bases(state), case.architecture.shapes) * metric.scales(
        state, precision
    )
    design = np.column_stack([np.ones(len(X)), X])
    curvature = design.T * case.data.weights / 4 @ design + np.diag(precision)
    assert np.linalg.cond(curvature) > 1000
    assert np.linalg.cond(matrix.T @ curvature @ matrix) < 8


@pytest.mark.parametrize("form", [PrimalGaussian, DualGaussian])
def test_either_form_of_the_gaussian_has_the_exact_covariance(form):
    rng = np.random.default_rng(0)
    jacobian, precision = rng.normal(size=(150, 170)), rng.lognormal(size=150)
    gaussian = form(precision, np.array_split(jacobian, 3, axis=1), NEVER)
    covariance = np.linalg.inv(jacobian @ jacobian.T + np.diag(precision))
    root = gaussian.shift(np.eye(gaussian.size))
    assert_allclose(root.T @ root, covariance, atol=1e-9)
    assert_allclose(gaussian.variances, covariance.diagonal(), atol=1e-9)
    assert_allclose(gaussian.pull_back(precision), root @ precision, atol=1e-9)


def logistic_rows(n_rows, separable):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n_rows)
    return x, (x > 0 if separable else rng.random(n_rows) < stats.logistic.cdf(x)).astype(float)


@pytest.mark.parametrize("schedule", [RECIPE.schedule, RECIPE.refit_schedule._replace(warmup=60)])
@pytest.mark.parametrize(("n_rows", "separable"), [(15, True), (15, False), (30, False)])
@pytest.mark.long
def test_the_chains_sample_their_hierarchical_model(n_rows, separable, schedule):
    """Logistic regression on one input: the posterior is known by quadrature."""
    x, y = logistic_rows(n_rows, separable)
    inputs = Inputs(x[:, None], sparse.csr_array((n_rows, 0)))
    data, family = TrainingData(inputs, Observations(y), np.ones(n_rows), np.arange(1)), Classes(2)
    design, rows = Design((), 1), data.packed(family)
    guess = Prior.of(SAMPLED.architecture(design, data, family), design, family, data).guess[0]
    # The slope's precision is Exponential(rate), with rate ~ Gamma(1/2, guess / 2).
    rates = stats.gamma.ppf(np.arange(0.5, 400) / 400, 0.5, scale=2 / guess)
    bias, slope = np.linspace(-9, 9, 91), np.sinh(np.linspace(-4, 9, 1301))
    prior = stats.t.pdf(slope[:, None], 2, scale=np.sqrt(rates)).mean(axis=1) * np.gradient(slope)
    logits = (bias[:, None, None] + slope[:, None] * x) * (2 * y - 1)
    mass = stats.norm.pdf(bias, 0, 2) @ stats.logistic.cdf(logits).prod(axis=2) * prior
    assert mass[[0, -1]].max() < 1e-4 * mass.max()
    below = (np.cumsum(mass) - mass / 2) / mass.sum()
    tasks = [Task(design, family, data, rows, rng) for rng in private_generators(0, 200)]
    members = run_chains(tasks, schedule, SAMPLED)
    levels = np.interp([member.draws[:, 1] for member in members], slope, below)
    for level in (0.1, 0.5, 0.9):
        shares = (levels < level).mean(axis=1)
        assert abs(shares.mean() - level) < 3.5 * stats.sem(shares) < 0.08
