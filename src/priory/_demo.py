"""The problems of the demo. Each prints its results and returns functions that draw its figures."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

import priory
import priory.pymc as pm
from priory import textbook
from priory._base.types import Array, Floats

Figures: TypeAlias = dict[str, Callable[[], Any]]


@contextmanager
def _line(label: str) -> Iterator[Callable[[str, str], None]]:
    """Give a function that prints a result, what to compare it with, and the time until then."""
    started = time.perf_counter()

    def report(result: str, against: str) -> None:
        milliseconds = 1e3 * (time.perf_counter() - started)
        print(f"  {label:<27}{result:<22}{against:<33}{milliseconds:7,.0f} ms")

    yield report


def _scores(probability: Floats, y: Array) -> str:
    chosen = np.where(y == 1, probability, 1 - probability)
    return f"{-np.log(chosen).mean():.3f}, {(chosen > 0.5).mean():.1%}"


def _spread(mean: float, sd: float) -> str:
    return f"{mean:.3f} +- {sd:.3f}"


def _table() -> Figures:
    from sklearn.datasets import load_breast_cancer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import train_test_split

    print("A table: breast-cancer data, 569 rows of 30 columns; test log-loss, accuracy")
    X, y = load_breast_cancer(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    X, X_test = ((rows - X.mean(axis=0)) / X.std(axis=0) for rows in (X, X_test))
    linear = LogisticRegression().fit(X, y).predict_proba(X_test)[:, 1]
    baseline = f"logistic regression {_scores(linear, y_test)}"
    with _line("BayesianMLPClassifier") as report:
        model = priory.BayesianMLPClassifier(progress=False, random_state=0).fit(X, y)
        report(_scores(model.predict_proba(X_test)[:, 1], y_test), baseline)
    return {
        "cancer_calibration": lambda: priory.plot.calibration(model, X_test, y_test),
        "cancer_relevance": lambda: priory.plot.relevance(model),
    }


def _model() -> Figures:
    print("\nA model, written as in PyMC: the chance of heads, after 14 in 20 tosses")
    with _line("pm.sample") as report, pm.Model():
        pm.Binomial("heads", n=20, p=pm.Beta("chance", 1, 1), observed=14)
        result = pm.sample(progressbar=False, random_seed=0)
        a, b = 1 + 14, 1 + 6  # the posterior is Beta(a, b)
        exact = _spread(a / (a + b), math.sqrt(a * b / (a + b + 1)) / (a + b))
        report(_spread(result["chance"].mean(), result["chance"].std()), f"exact {exact}")
    return {"coin_posterior": lambda: priory.plot.posterior({"chance": result["chance"]})}


def _function() -> Figures:
    print("\nA function, in plain NumPy: the rate of 5 events in 7 hours")

    def log_posterior(x: Floats) -> float:
        return 5 * np.log(x[0]) - 7 * x[0] - x[0] if x[0] > 0 else -np.inf

    with _line("priory.sample") as report:
        trace = priory.sample(log_posterior, [1.0], names=["rate"], rng=0)
        shape, rate = 1 + 5, 1 + 7  # the posterior is Gamma(shape, rate)
        exact = _spread(shape / rate, math.sqrt(shape) / rate)
        report(_spread(trace["rate"].mean(), trace["rate"].std()), f"exact {exact}")
    return {"rate_posterior": lambda: priory.plot.posterior(trace)}


def _monte_carlo() -> Figures:
    print("\nMonte Carlo")
    with _line("area of a disc, by darts") as report:
        disc = textbook.estimate_area(lambda p: np.hypot(*p.T) < 1, [(-1, 1), (-1, 1)], rng=0)
        report(f"{disc.value:.4f} +- {disc.standard_error:.4f}", f"exact {math.pi:.4f}")
    for switch, label, exact in ((False, "stay", 1 / 3), (True, "switch", 2 / 3)):
        with _line(f"Monty Hall, {label}") as report:
            wins = textbook.monty_hall(10_000_000, switch, rng=int(switch))
            report(f"{wins.value:.4f} +- {wins.standard_error:.4f}", f"exact {exact:.4f}")
    with _line("ill, given a positive test") as report:
        report(f"{textbook.bayes_rule([0.01, 0.99], [0.8, 0.096])[0]:.2%}", "exact 7.76%")
    return {"darts": lambda: priory.plot.running_estimate(disc, truth=math.pi)}


def _quadrature(target: priory.Target, data: Floats) -> dict[str, str]:
    means, stds = np.meshgrid(
        *(c + np.linspace(-0.25, 0.25, 41) for c in (data.mean(), data.std()))
    )
    nodes = np.column_stack([means.ravel(), stds.ravel()])
    log_density = np.array([target.log_density(node) for node in nodes])
    mass = np.exp(log_density - log_density.max())
    mean = np.average(nodes, axis=0, weights=mass)
    sd = np.sqrt(np.average((nodes - mean) ** 2, axis=0, weights=mass))
    return {name: f"{mean[i]:.4f} +- {sd[i]:.4f}" for i, name in enumerate(target.names)}


def _normal_model() -> Figures:
    print("\nThe mean and std of 1,000 normal observations, by Metropolis-Hastings")
    data = np.random.default_rng(0).normal(1.5, 1.2, 1000)
    target = priory.NormalPosterior(data)
    exact = _quadrature(target, data)
    for name in target.names:
        with _line(f"{name}, 100,000 draws") as report:
            trace = priory.metropolis(target, draws=25_000, rng=0)
            draws = trace[name]
            report(f"{draws.mean():.4f} +- {draws.std():.4f}", f"quadrature {exact[name]}")
    short = priory.metropolis(target, rng=0)
    return {
        "normal_trace": lambda: priory.plot.trace(short),
        "normal_posterior": lambda: priory.plot.posterior(trace),
        "normal_pair": lambda: priory.plot.pair(trace),
    }


def _clusters() -> Figures:
    print("\nA 2-5-1 network on 2,400 points: test log-loss, accuracy")
    X, y = priory.datasets.make_clusters(rng=0)
    X_test, y_test = priory.datasets.make_clusters(rng=1)
    best = "true densities " + _scores(priory.datasets.cluster_probability(X_test), y_test)
    net = priory.Network(n_inputs=2, hidden=(5,))
    target = net.posterior(X, y)
    prior = net.sample_prior(1000, rng=0)
    with _line("gradient check") as report:
        report(f"{priory.check_gradient(target, prior[0]):.0e}", "right if under 1e-05")
    with _line("mini-batch ascent") as report:
        ascent = priory.gradient_ascent(target, rng=0)
        report(_scores(net.predict(ascent.x, X_test), y_test), best)
    with _line("Laplace, linearised") as report:
        fit = priory.laplace(target, rng=0)
        draws = fit.sample(1000, rng=0)

        def predict(points: ArrayLike) -> Floats:
            return net.predict(draws, points, linearize_at=fit.mean)

        report(_scores(predict(X_test).mean(axis=0), y_test), best)
    with _line("Laplace, whole network") as report:
        report(_scores(net.predict(draws, X_test).mean(axis=0), y_test), best)

    sure, unsure = [-0.557, 3.739], [0.320, 1.739]
    return {
        "clusters_data": lambda: priory.plot.data(X, y),
        "clusters_prior": lambda: priory.plot.predictive_histogram(net.predict(prior, unsure)),
        "clusters_history": lambda: priory.plot.history(ascent),
        "clusters_probability": lambda: priory.plot.data(
            X, y, priory.plot.probability_map(predict, X)
        ),
        "clusters_uncertainty": lambda: priory.plot.uncertainty_map(predict, X),
        "clusters_sure_point": lambda: priory.plot.predictive_histogram(predict(sure)),
        "clusters_unsure_point": lambda: priory.plot.predictive_histogram(predict(unsure)),
    }


def run(folder: Path | None) -> None:
    """Solve each problem, and save the figures in the folder if there is one."""
    figures = _table() | _model() | _function() | _monte_carlo() | _normal_model() | _clusters()
    if folder is None:
        return
    from matplotlib import pyplot

    for name, draw in figures.items():
        figure = np.ravel(draw())[0].figure
        figure.savefig(folder / f"{name}.png", dpi=110)
        pyplot.close(figure)
    print(f"\nSaved {len(figures)} figures in {folder}")
