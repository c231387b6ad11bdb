"""Each hot loop beside its peers: ``taskset -c 0 pytest benchmarks --benchmark-columns=median``."""

import numpy as np
import peer_jax
import peer_loops
import pytest

import priory
from priory import reference

X, y = priory.datasets.make_clusters(rng=0)
WEIGHTS = priory.Network().sample_prior(100, rng=0)
DATA = np.random.default_rng(0).normal(1.5, 1.2, 1000)
STEPS, GRADIENTS = 100_000, 100

both = pytest.mark.parametrize("module", [priory, reference], ids=["priory", "reference"])
pytestmark = pytest.mark.filterwarnings("ignore::priory.ConvergenceWarning")


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("way", ["priory", "reference", *(f"jax, {x}" for x in peer_jax.LAYOUTS)])
def test_gradient(benchmark, way, dtype):
    benchmark.group = f"{GRADIENTS} gradients of 2-5-1 on 2,400 rows, {dtype}"
    expected = reference.Network().posterior(X, y).gradient(WEIGHTS[0])
    if way.startswith("jax"):
        run = peer_jax.gradient_loop(priory.Network(), X, y, WEIGHTS[0], dtype, way[5:], GRADIENTS)
        run()
        gradient = peer_jax.join(benchmark(run)[1])
    else:
        target = (priory if way == "priory" else reference).Network().posterior(X, y, dtype=dtype)
        gradient = benchmark(lambda: [target.gradient(WEIGHTS[0]) for _ in range(GRADIENTS)])[0]
    np.testing.assert_allclose(gradient, expected, atol=1e-4 * np.abs(expected).max())


@both
@pytest.mark.benchmark(group="50 epochs of ascent")
def test_ascent(benchmark, module):
    target = module.Network().posterior(X, y)
    assert benchmark(module.gradient_ascent, target, epochs=50, rng=0).log_density > -900


@both
@pytest.mark.benchmark(group="Hessian")
def test_hessian(benchmark, module):
    assert benchmark(module.hessian, module.Network().posterior(X, y), WEIGHTS[0]).trace() < 0


@both
@pytest.mark.benchmark(group="100 draws predicted on 2,400 rows")
def test_predict(benchmark, module):
    assert benchmark(module.Network().predict, WEIGHTS, X, n_jobs=1).shape == (100, 2400)


@pytest.mark.parametrize("way", ["priory", "reference", "numpy", "numba"])
@pytest.mark.benchmark(group=f"{STEPS:,} fixed-width Metropolis steps")
def test_metropolis(benchmark, way):
    def run():
        if way in ("numpy", "numba"):
            return getattr(peer_loops, f"{way}_metropolis")(DATA, STEPS, np.random.default_rng(0))
        module = priory if way == "priory" else reference
        options = {"proposal": peer_loops.BEST_WIDTH, "thin": 1, "chains": 1, "rng": 0}
        return module.metropolis(module.NormalPosterior(DATA), draws=STEPS, **options).draws[0]

    run()
    np.testing.assert_allclose(benchmark(run).mean(axis=0), [1.44221, 1.17413], atol=2e-3)


@both
@pytest.mark.benchmark(group="5,000 NUTS draws")
def test_nuts(benchmark, module):
    trace = benchmark(module.nuts, module.NormalPosterior(DATA), draws=5000, chains=1, rng=0)
    np.testing.assert_allclose(trace.draws[0].mean(axis=0), [1.44221, 1.17413], atol=3e-3)
