"""The comparisons. Each checks that both sides agree, and yields (work, peer, ours, theirs)."""

import json
import os
import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import graph_models
import numpy as np
import pymc_models
import synthetic
from numpy.testing import assert_allclose
from timing import effective, on_cores, race

import priory
import priory.pymc

CLUSTERS, TEST_X = priory.datasets.make_clusters(rng=0), priory.datasets.make_clusters(rng=1)[0]
DATA = np.random.default_rng(0).normal(1.5, 1.2, 1000)
NORMAL_MEANS = [1.44221, 1.17413]  # by quadrature


def regression(sizes, activation, n_rows):
    rng = np.random.default_rng(0)
    net, X = (
        priory.Network(sizes[0], sizes[1:], activation, "gaussian"),
        rng.normal(size=(n_rows, sizes[0])),
    )
    return net, X, np.sin(X[:, 0]) + rng.normal(size=n_rows)


def gradients(options, wide=True):
    import peer_jax

    problems = [(priory.Network(), *CLUSTERS)]
    problems += [regression(s, a, 1000) for s in ((8, 50), (8, 16, 16)) for a in ("relu", "tanh")]
    for net, X, y in problems + [regression((20, 100, 100), "relu", 10_000)] * wide:
        weights, count = net.sample_prior(1, 10, rng=0)[0], max(2, 10**8 // X.size // net.n_weights)
        name = "-".join(map(str, (net.n_inputs, *net.hidden, 1)))
        for dtype in ("float64", "float32"):
            evaluator = net.posterior(X, y, dtype=dtype)._evaluator()  # as a sampler calls it

            def ours(call=evaluator.value_and_gradient, weights=weights, count=count):
                for _ in range(count):
                    result = call(weights)
                return result

            loop = partial(peer_jax.gradient_loop, net, X, y, weights, dtype)
            seconds, (mine, *theirs) = race(ours, *(loop(way, count) for way in peer_jax.LAYOUTS))
            for value, gradient in theirs:
                assert_allclose(value, mine[0], rtol=1e-4)
                assert_allclose(peer_jax.join(gradient), mine[1], atol=2e-3 * np.abs(mine[1]).max())
            work = f"Gradient, {name} {net.activation}, {len(X):,} rows, {dtype}"
            yield work, "JAX", seconds[0] / count, seconds[1:].min() / count
            if net.n_weights > 10_000:
                square = np.ones((1500, 1500), dtype)
                seconds, _ = race(ours, partial(np.matmul, square, square))
                products = len(X) * (3 * net.n_weights - net.n_inputs * net.hidden[0])
                yield (
                    work,
                    "OpenBLAS, as many multiply-adds",
                    seconds[0] / count,
                    seconds[1] * products / 1500**3,
                )


def narrower_builds(options):
    """Each in a process of its own, with JAX's own code and its products held to a set."""
    for ours, code, products, peer in (
        ("avx2", "AVX2", "AVX2", "JAX, AVX2"),
        ("baseline", "SSE4_2", "SSE4_2", "JAX, SSE4.2"),
        ("baseline", "SSE4_2", "AVX2", "JAX, SSE4.2 with AVX2 products"),
    ):
        script = f"""import json, peer_jax, studies
peer_jax.hold_products_to({products!r})
print(json.dumps(list(studies.gradients(None, wide=False))))"""
        env = os.environ | {"PRIORY_SIMD": ours, "XLA_FLAGS": f"--xla_cpu_max_isa={code}"}
        env |= {"ONEDNN_MAX_CPU_ISA": products.replace("4_2", "41")}
        printed = subprocess.check_output(
            [sys.executable, "-c", script], env=env, cwd=Path(__file__).parent
        )
        for work, _, *seconds in json.loads(printed):
            yield f"{work}, {ours}", peer, *seconds


def laplace_recipe(options):
    import peer_loops

    def ours():
        net, rng = priory.Network(), np.random.default_rng(0)
        target = net.posterior(*CLUSTERS)
        ascent = priory.gradient_ascent(target, rng=rng)
        draws = peer_loops.draws_from_layer_blocks(ascent.x, priory.hessian(target, ascent.x), rng)
        return net.predict(draws, TEST_X)

    def theirs():
        return peer_loops.numpy_laplace_recipe(*CLUSTERS, TEST_X, np.random.default_rng(0))[1]

    seconds, results = race(ours, theirs, rounds=7)
    assert np.abs(np.subtract(*results).mean(axis=0)).mean() < 0.08  # they find different modes
    yield "Ascent, Hessian and 1,000 draws predicted", "NumPy", *seconds


def network_nuts(options):
    import peer_jax

    net = priory.Network()
    target = net.posterior(*CLUSTERS, dtype="float32")
    mode = priory.find_map(target, rng=0).x
    warm = priory.nuts(target, mode, warmup=300, draws=1, chains=1, rng=0)
    theirs = [peer_jax.numpyro_nuts(net, *CLUSTERS, mode, way, 100, 60) for way in peer_jax.LAYOUTS]
    seconds, (trace, *runs) = race(partial(priory.resume, warm, target, 300), *theirs, rounds=21)
    for draws, _ in runs:
        means = [net.predict(chain, TEST_X).mean(axis=0) for chain in (draws, trace.draws[0])]
        assert np.abs(np.subtract(*means)).mean() < 0.02
    per_step = seconds / [trace.stats["n_steps"][:, 1:].sum(), *(steps for _, steps in runs)]
    yield "NUTS leapfrog step, 2-5-1, float32", "NumPyro", per_step[0], per_step[1:].min()


def normal_model(options):
    import nutpie
    import peer_loops
    import pymc

    target, n, rng = priory.NormalPosterior(DATA), 1_000_000, np.random.default_rng(0)
    with pymc.Model() as model:
        pymc.Normal("X", pymc.Normal("mean", 1, 2), pymc.Normal("std", 1, 2), observed=DATA)
    compiled = nutpie.compile_pymc_model(model)

    def ours(proposal):
        return priory.metropolis(target, proposal=proposal, draws=n, thin=1, chains=1, rng=0).draws

    def with_nutpie():
        trace = nutpie.sample(compiled, draws=20_000, chains=1, seed=0, progress_bar=False)
        return pymc_models.draws_of(trace, ["mean", "std"])

    def with_pymc():
        options = {"chains": 1, "progressbar": False, "compute_convergence_checks": False}
        trace = pymc.sample(5000, step=pymc.Metropolis(model=model), model=model, **options)
        pymc_seconds.append(trace.posterior.attrs["sampling_time"])  # without compilation
        return pymc_models.draws_of(trace, ["mean", "std"])

    pymc_seconds = []
    seconds, draws = race(
        *(partial(ours, proposal) for proposal in (peer_loops.BEST_WIDTH, "adaptive", "laplace")),
        lambda: peer_loops.numba_metropolis(DATA, n, rng)[None],
        lambda: peer_loops.numpy_metropolis(DATA, 20_000, rng)[None],
        with_nutpie,
        with_pymc,
        rounds=5,
    )
    seconds[-1] = np.median(pymc_seconds)
    assert_allclose([chain[0].mean(axis=0) for chain in draws], [NORMAL_MEANS] * 7, atol=0.008)
    step, draw = seconds / [len(d[0]) for d in draws], seconds / list(map(effective, draws))
    yield "Metropolis step, fixed width", "NumPy loop", step[0], step[4]
    yield "Metropolis step, fixed width", "numba loop", step[0], step[3]
    yield "Metropolis step, adaptive", "numba loop", step[1], step[3]
    for peer, index in (("numba loop", 3), ("nutpie", 5), ("PyMC Metropolis", 6)):
        yield 'Effective draw, proposal="laplace"', peer, draw[2], draw[index]


def python_function(options):
    def function(x):
        return -0.5 * x.dot(x)

    n, x = 200_000, np.zeros(2)
    sample = partial(priory.metropolis, function, x, draws=n, warmup=0, thin=1, chains=1, rng=0)
    seconds, _ = race(sample, lambda: [function(x) for _ in range(n)])
    yield "Metropolis step on a Python function", "the function alone", *seconds / n


def fresh_process(options):
    script = """import numpy, priory
data = numpy.random.default_rng(0).normal(1.5, 1.2, 1000)
priory.metropolis(priory.NormalPosterior(data), draws=5000, chains=1)"""
    commands = ([sys.executable, "-c", code] for code in (script, "import numpy"))
    seconds, _ = race(*(partial(subprocess.check_call, command) for command in commands), rounds=15)
    yield "New process to 5,000 draws", "`import numpy`", *seconds


def two_cores(options):
    if not options.cases:
        yield from two_cores_of_built_in_targets()
    if not options.cases or "logistic" in options.cases:
        yield two_cores_in_one_chain(round(100_000 * options.size))


def two_cores_in_one_chain(n_rows):
    data, _ = synthetic.logistic(np.random.default_rng(0), n_rows)
    model = graph_models.build(priory.pymc, graph_models.logistic, data)

    def sample(cores):
        settings = {"tune": 100, "chains": 1, "random_seed": 0, "progressbar": False}
        return priory.pymc.sample(100, model=model, cores=cores, **settings).trace.draws

    with on_cores(2):
        seconds, results = race(partial(sample, 2), partial(sample, 1), rounds=3)
    assert np.array_equal(*results)
    return f"One NUTS chain, logistic, {n_rows:,} rows, two cores", "one core", *seconds


def two_cores_of_built_in_targets():
    net, X, y = regression((8, 16), "tanh", 100_000)
    target, stack = net.posterior(X, y), net.sample_prior(100, rng=0)
    normal = partial(priory.metropolis, priory.NormalPosterior(DATA), thin=1000, draws=5000, rng=0)
    small = priory.Network(8, (4,), "tanh", "gaussian").posterior(X, y)
    for work, call in {
        "Two chains": lambda n_jobs: normal(chains=2, n_jobs=n_jobs).draws,
        "Four chains": lambda n_jobs: normal(chains=4, n_jobs=n_jobs).draws,
        "`find_map`, 100,000 rows": lambda n: priory.find_map(small, n_starts=1, n_jobs=n, rng=0).x,
        "Gauss-Newton, 100,000 rows": partial(target._fisher, stack[0]),
        "`predict`, 100,000 rows": lambda n_jobs: net.predict(stack, X, n_jobs=n_jobs),
    }.items():
        with on_cores(2):
            seconds, results = race(partial(call, 2), partial(call, 1), rounds=21)
        assert np.array_equal(*results)
        yield f"{work}, two cores", "one core", *seconds


def growth():
    """Yield (work, seconds, peak bytes besides the input)."""

    def measure(work, call):
        (seconds,), _ = race(call, rounds=1)
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return work, seconds, peak

    def sample(net, X, y, draws):
        target, start = net.posterior(X, y, dtype="float32"), np.full(net.n_weights, 0.01)
        priory.metropolis(target, start, proposal=1e-4, draws=draws, warmup=0, thin=1, chains=1)

    for n_rows, width, draws in (
        *((n_rows, 16, 100) for n_rows in (10**4, 10**5, 10**6)),
        *((10**4, 160, 100), (10**4, 16, 1000)),
    ):
        net, X, y = regression((20, width), "tanh", n_rows)
        work = f"{n_rows:,} rows ({X.nbytes / 1e6:g} MB), {net.n_weights:,} weights"
        work += f", {draws:,} draws"
        yield measure(work, partial(sample, net, X, y, draws))
    for n_rows in (10**3, 10**4, 10**5):
        _, X, y = regression((20,), "tanh", n_rows)
        model = priory.BayesianMLPRegressor((16,), effort=0.05, n_jobs=1, progress=False)
        work = f"{n_rows:,} rows ({X.nbytes / 1e6:g} MB), a 20-16 regressor at `effort=0.05`"
        yield measure(work, partial(model.fit, X, y))
