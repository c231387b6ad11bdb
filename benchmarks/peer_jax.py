"""A network's log posterior in JAX, in both layouts, and NumPyro's NUTS on it."""

import ctypes
import itertools
import math
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import jaxlib
import numpy as np

jax.config.update("jax_enable_x64", True)

LAYOUTS = ("rows first", "rows last")

# YNNPACK's bits for what the CPU has: three for SSE2 to SSE4.1, and five for AVX to AVX2 and FMA.
YNNPACK_FLAGS = {"SSE4_2": 0b111, "AVX2": 0b11111111}


def hold_products_to(instructions):
    """Make JAX's matrix products choose their kernels as on a CPU with only these instructions.

    `--xla_cpu_max_isa` holds only the code that XLA generates. The products are YNNPACK's, which
    has no such setting, so this changes its record of the CPU, in this process's memory.
    """
    library = Path(jaxlib.__file__).with_name("libjax_common.so").resolve()
    symbols = subprocess.check_output(["nm", "--defined-only", library], text=True).splitlines()
    maps = Path("/proc/self/maps").read_text().splitlines()
    start = next(int(line.split("-")[0], 16) for line in maps if line.endswith(str(library)))

    def address(symbol):
        (line,) = (line for line in symbols if line.endswith(f" {symbol}"))
        return start + int(line.split()[0], 16)

    found = ctypes.CFUNCTYPE(ctypes.c_uint64)(address("_ZN3ynn24get_supported_arch_flagsEv"))
    flags = found() & YNNPACK_FLAGS[instructions]
    record = ctypes.c_uint64.from_address(address("_ZZN3ynn24get_supported_arch_flagsEvE5flags"))
    record.value = flags
    assert found() == flags


def split(net, weights, dtype):
    """Return (bias, matrix) for each layer."""
    layers, start = [], 0
    for fan_in, units in itertools.pairwise((net.n_inputs, *net.hidden, 1)):
        block = weights[start : start + units * (fan_in + 1)].reshape(units, -1)
        layers.append((jnp.asarray(block[:, 0], dtype), jnp.asarray(block[:, 1:], dtype)))
        start += block.size
    return layers


def join(layers):
    return np.concatenate([np.column_stack(layer).ravel() for layer in layers])


def log_posterior(net, layout):
    activation = jnp.tanh if net.activation == "tanh" else jax.nn.relu

    def function(layers, X, y):
        h = X
        for depth, (bias, matrix) in enumerate(layers):
            h = h @ matrix.T + bias if layout == "rows first" else matrix @ h + bias[:, None]
            h = activation(h) if depth < len(net.hidden) else h.ravel()
        if net.likelihood == "bernoulli":
            total = jnp.sum(y * h - jax.nn.softplus(h))
        else:
            total = -0.5 * jnp.sum((y - h) ** 2) - len(y) * 0.5 * math.log(2 * math.pi)
        squares = sum(jnp.sum(part**2) for part in jax.tree.leaves(layers))
        return total - 0.5 * squares - net.n_weights * 0.5 * math.log(2 * math.pi)

    return function


def data_for(X, y, layout, dtype):
    return jnp.asarray(X if layout == "rows first" else X.T.copy(), dtype), jnp.asarray(y, dtype)


def gradient_loop(net, X, y, weights, dtype, layout, count):
    """Return a call that makes `count` evaluations in a `fori_loop`, and gives the last."""
    value_and_gradient = jax.value_and_grad(log_posterior(net, layout))

    @jax.jit
    def loop(layers, X, y):
        def step(_, carry):
            layers, total, gradient = carry
            # Each evaluation depends on the last, so none can be hoisted out of the loop.
            layers = jax.tree.map(lambda w, g: w + 1e-30 * g, layers, gradient)
            value, gradient = value_and_gradient(layers, X, y)
            return layers, total + value, gradient

        _, total, gradient = jax.lax.fori_loop(0, count, step, (layers, y[0] * 0, layers))
        return total / count, gradient

    arguments = split(net, weights, dtype), *data_for(X, y, layout, dtype)
    return lambda: jax.block_until_ready(loop(*arguments))


def numpyro_nuts(net, X, y, weights, layout, warmup, draws):
    """Return a compiled call that gives the draws and the leapfrog steps taken, warm-up's too."""
    from numpyro.infer import NUTS

    function, data = log_posterior(net, layout), data_for(X, y, layout, "float32")
    with jax.enable_x64(False):
        kernel = NUTS(potential_fn=lambda layers: -function(layers, *data))
        start = kernel.init(jax.random.PRNGKey(0), warmup, split(net, weights, "float32"), (), {})

        def step(state, _):
            state = kernel.sample(state, (), {})
            return state, (state.z, state.num_steps)

        chain = jax.jit(lambda state: jax.lax.scan(step, state, length=warmup + draws)[1])
        chain = chain.lower(start).compile()

    def run():
        layers, steps = jax.block_until_ready(chain(start))
        flat = [np.concatenate([b[..., None], m], -1).reshape(len(b), -1) for b, m in layers]
        return np.hstack(flat)[warmup:], int(steps.sum())

    return run
