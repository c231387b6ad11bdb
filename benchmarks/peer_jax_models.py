"""The log densities of graph_models.py, written by hand in JAX, and the loop that times them.

Each takes the parameters `p` on the user's scale, and the data `d`. Where the rows can be the first
axis or the last, both layouts are timed.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln, logsumexp
from jax.scipy.stats import dirichlet, multivariate_normal
from scipy import special

jax.config.update("jax_enable_x64", True)

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
UNROLL = 4  # steps in each turn of a scan, which is faster than the default of one
# A parameter's name gives its support.
POSITIVE = {
    *("sigma", "sigma_a", "sigma_b", "discrimination", "amplitude", "decay", "frequency"),
    *("dispersion", "step_size", "omega", "length"),
}
UNIT_INTERVAL = {"reaction", "memory"}
SIMPLEX = "w"


def normal(x, mu, sigma):
    """Return the summed log density. A shared sigma takes one logarithm and one division."""
    if jnp.ndim(sigma) == 0:
        squares = jnp.sum((x - mu) ** 2) / sigma**2
        return -0.5 * squares - jnp.size(x) * (jnp.log(sigma) + HALF_LOG_TWO_PI)
    return jnp.sum(-0.5 * ((x - mu) / sigma) ** 2 - jnp.log(sigma) - HALF_LOG_TWO_PI)


def half_normal(x, sigma):
    return normal(x, 0, sigma) + jnp.size(x) * math.log(2)


def log_normal(x, sigma):
    return normal(jnp.log(x), 0, sigma) - jnp.sum(jnp.log(x))


def bernoulli(y, logits):
    """Spelt out, because `jax.nn.softplus` and its gradient take up to twice as long."""
    return jnp.sum(y * logits - jnp.maximum(logits, 0) - jnp.log1p(jnp.exp(-jnp.abs(logits))))


def predictor(p, d):
    return p["intercept"] + (d["X"] @ p["beta"] if "X" in d else p["beta"] @ d["XT"])


def regression_prior(p):
    return normal(p["intercept"], 0, 5) + normal(p["beta"], 0, 2)


def linear(p, d):
    prior = regression_prior(p) + half_normal(p["sigma"], 2)
    return prior + normal(d["y"], predictor(p, d), p["sigma"])


def varying_slopes(p, d):
    prior = normal(p["mu_a"], 0, 5) + normal(p["mu_b"], 0, 5) + half_normal(p["sigma"], 2)
    prior += half_normal(p["sigma_a"], 1) + half_normal(p["sigma_b"], 1)
    prior += normal(p["z_a"], 0, 1) + normal(p["z_b"], 0, 1)
    a = (p["mu_a"] + p["sigma_a"] * p["z_a"]).at[d["group"]].get(mode="promise_in_bounds")
    b = (p["mu_b"] + p["sigma_b"] * p["z_b"]).at[d["group"]].get(mode="promise_in_bounds")
    return prior + normal(d["y"], a + b * d["x"], p["sigma"])


def logistic(p, d):
    return regression_prior(p) + bernoulli(d["y"], predictor(p, d))


def item_response(p, d):
    prior = normal(p["ability"], 0, 1) + normal(p["difficulty"], 0, 2)
    prior += log_normal(p["discrimination"], 0.5)
    logits = p["discrimination"] * (p["ability"][:, None] - p["difficulty"])
    return prior + bernoulli(d["y"], logits)


def damped_sine(p, d):
    prior = half_normal(p["amplitude"], 5) + half_normal(p["decay"], 1) + normal(p["phase"], 0, 1)
    prior += half_normal(p["frequency"], 5) + half_normal(p["sigma"], 1)
    wave = jnp.exp(-p["decay"] * d["t"]) * jnp.sin(p["frequency"] * d["t"] + p["phase"])
    return prior + normal(d["y"], p["amplitude"] * wave, p["sigma"])


def negative_binomial(p, d):
    y, alpha, log_mu = d["y"], p["dispersion"], predictor(p, d)
    rows = gammaln(y + alpha) + y * log_mu - (y + alpha) * jnp.log(alpha + jnp.exp(log_mu))
    shared = len(y) * (alpha * jnp.log(alpha) - gammaln(alpha)) - d["log_factorials"]
    return regression_prior(p) + half_normal(alpha, 10) + jnp.sum(rows) + shared


def softmax(p, d):
    if "X" in d:
        log_p = jax.nn.log_softmax(p["intercept"] + d["X"] @ p["beta"], axis=1)
    else:
        log_p = jax.nn.log_softmax(p["intercept"][:, None] + p["beta"].T @ d["XT"], axis=0)
    return normal(p["intercept"], 0, 2) + normal(p["beta"], 0, 1) + jnp.sum(d["one_hot"] * log_p)


def mixture(p, d):
    prior = dirichlet.logpdf(p["w"], jnp.full(3, 2.0))
    prior += normal(p["mu"], 0, 5) + half_normal(p["sigma"], 2)
    axis = d["y"].shape.index(1)  # of the components
    w, mu, sigma = (jnp.expand_dims(p[name], 1 - axis) for name in ("w", "mu", "sigma"))
    parts = jnp.log(w / sigma) - HALF_LOG_TWO_PI - 0.5 * ((d["y"] - mu) / sigma) ** 2
    return prior + jnp.sum(logsumexp(parts, axis))


def volatility(p, d):
    prior = normal(p["level"], 0, 2) + half_normal(p["step_size"], 0.2) + normal(p["z"], 0, 1)
    log_variance = p["level"] + p["step_size"] * jnp.cumsum(p["z"])
    rows = -0.5 * (d["y"] ** 2 * jnp.exp(-log_variance) + log_variance) - HALF_LOG_TWO_PI
    return prior + jnp.sum(rows)


def garch(p, d):
    def step(variance, shock):
        variance = shock + p["memory"] * variance
        return variance, variance

    squares = (d["y"] - p["mu"]) ** 2
    _, variances = jax.lax.scan(step, 1.0, p["omega"] + p["reaction"] * squares[:-1], unroll=UNROLL)
    rows = -0.5 * (squares[1:] / variances + jnp.log(variances)) - HALF_LOG_TWO_PI
    return normal(p["mu"], 0, 2) + half_normal(p["omega"], 1) + jnp.sum(rows)


def network(p, d):
    prior = sum(normal(p[name], 0, 1) for name in p if name != "sigma") + half_normal(p["sigma"], 1)
    if "X" in d:
        hidden = jnp.tanh(d["X"] @ p["W1"] + p["b1"])
        output = jnp.tanh(hidden @ p["W2"] + p["b2"]) @ p["w3"]
    else:
        hidden = jnp.tanh(p["W1"].T @ d["XT"] + p["b1"][:, None])
        output = p["w3"] @ jnp.tanh(p["W2"].T @ hidden + p["b2"][:, None])
    return prior + normal(d["y"], output + p["b3"], p["sigma"])


def matrix_product(p, d):
    return normal(p["L"], 0, 1) + normal(d["y"], p["L"] @ p["L"].T, 1)


def gaussian_process(p, d):
    prior = half_normal(p["amplitude"], 2) + log_normal(p["length"], 0.5)
    prior += half_normal(p["sigma"], 1)
    covariance = p["amplitude"] ** 2 * jnp.exp(d["squares"] * (-0.5 / p["length"] ** 2))
    covariance += p["sigma"] ** 2 * jnp.eye(len(d["y"]))
    return prior + multivariate_normal.logpdf(d["y"], jnp.zeros_like(d["y"]), covariance)


def recurrence(p, d):
    def step(state, push):
        state = p["feedback"] * jnp.tanh(state) + push
        return state, state

    _, path = jax.lax.scan(step, 0.0, p["gain"] * d["force"], unroll=UNROLL)
    prior = normal(p["feedback"], 0, 1) + normal(p["gain"], 0, 1) + half_normal(p["sigma"], 1)
    return prior + normal(d["y"], path, p["sigma"])


def layouts(function, data):
    """Return the data in each layout, with the work that needs no parameter done ahead."""
    first = {name: value for name, value in data.items() if np.ndim(value)}
    first["y"] = y = data["y"].astype(float)
    if function is mixture:
        return [{"y": y[:, None]}, {"y": y[None, :]}]
    if function is gaussian_process:
        first["squares"] = (data["x"][:, None] - data["x"]) ** 2
    if function is negative_binomial:
        first["log_factorials"] = special.gammaln(y + 1).sum()
    if function is softmax:
        first["one_hot"] = np.eye(data["classes"])[data["y"]]
    if "X" not in data:
        return [first]
    last = {"XT" if name == "X" else name: value.T.copy() for name, value in first.items()}
    return [first, last]


def unconstrain(point):
    free = {}
    for name, value in point.items():
        if name in POSITIVE:
            free[name] = np.log(value)
        elif name in UNIT_INTERVAL:
            free[name] = special.logit(value)
        elif name == SIMPLEX:
            free[name] = np.log(value[:-1] / value[-1])
        else:
            free[name] = np.asarray(value)
    return free


def on_free_scale(function):
    """Return the log density of the unconstrained parameters, with its Jacobian."""

    def log_density(free, data):
        point, log_jacobian = dict(free), 0.0
        for name, value in free.items():
            if name in POSITIVE:
                point[name] = jnp.exp(value)
                log_jacobian += jnp.sum(value)
            elif name in UNIT_INTERVAL:
                point[name] = jax.nn.sigmoid(value)
                log_jacobian += jnp.sum(value - 2 * jax.nn.softplus(value))
            elif name == SIMPLEX:
                log_shares = jax.nn.log_softmax(jnp.append(value, 0.0))
                point[name] = jnp.exp(log_shares)
                log_jacobian += jnp.sum(log_shares)
        return function(point, data) + log_jacobian

    return log_density


def gradient_loop(function, free, data, data_are_constants):
    """Return a call that makes `count` evaluations in a `fori_loop`, and gives the last."""
    value_and_gradient = jax.value_and_grad(on_free_scale(function))

    @jax.jit
    def loop(count, free, arguments):
        def step(_, carry):
            free, total, gradient = carry
            # Each evaluation depends on the last, so none can be hoisted out of the loop.
            free = jax.tree.map(lambda x, slope: x + 1e-30 * slope, free, gradient)
            value, gradient = value_and_gradient(free, data if data_are_constants else arguments)
            return free, total + value, gradient

        _, total, gradient = jax.lax.fori_loop(0, count, step, (free, 0.0, free))
        return total / count, gradient

    free, data = jax.tree.map(jnp.asarray, (free, data))
    return lambda count: jax.block_until_ready(
        loop(count, free, {} if data_are_constants else data)
    )


def gradient_loops(function, free, data):
    """Return a loop for each layout, with the data as arguments and as constants."""
    return [
        gradient_loop(function, free, layout, data_are_constants)
        for layout in layouts(function, data)
        for data_are_constants in (False, True)
    ]


def on_user_scale(function, point, data):
    """Return the value and the gradient, with no Jacobian."""
    return jax.jit(jax.value_and_grad(function))(point, layouts(function, data)[0])
