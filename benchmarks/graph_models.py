"""Models of many kinds, each a function of `pm` and its data, for PyMC and for priory.pymc."""

import numpy as np


def scan(pm, step, initial, sequence, parameters):
    """Return the state after each `step(state, entry, *parameters)`, in either library."""
    if pm.__name__ == "pymc":
        import pytensor.tensor

        return pytensor.scan(
            lambda entry, state, *parameters: step(state, entry, *parameters),
            sequences=[pytensor.tensor.as_tensor(sequence)],
            outputs_info=[pytensor.tensor.as_tensor(np.float64(initial))],
            non_sequences=parameters,
            return_updates=False,
        )

    from priory._graph import functions

    def next_states(states, entries):
        return (step(*states, *entries, *parameters),)

    return functions.scan(next_states, (initial,), (sequence,))[0]


def linear(pm, d):
    intercept = pm.Normal("intercept", 0, 5)
    beta = pm.Normal("beta", 0, 2, shape=d["X"].shape[1])
    sigma = pm.HalfNormal("sigma", 2)
    pm.Normal("y", intercept + pm.math.dot(d["X"], beta), sigma, observed=d["y"])


def varying_slopes(pm, d):
    mu_a = pm.Normal("mu_a", 0, 5)
    mu_b = pm.Normal("mu_b", 0, 5)
    sigma_a = pm.HalfNormal("sigma_a", 1)
    sigma_b = pm.HalfNormal("sigma_b", 1)
    a = mu_a + sigma_a * pm.Normal("z_a", 0, 1, shape=d["groups"])
    b = mu_b + sigma_b * pm.Normal("z_b", 0, 1, shape=d["groups"])
    sigma = pm.HalfNormal("sigma", 2)
    pm.Normal("y", a[d["group"]] + b[d["group"]] * d["x"], sigma, observed=d["y"])


def logistic(pm, d):
    intercept = pm.Normal("intercept", 0, 5)
    beta = pm.Normal("beta", 0, 2, shape=d["X"].shape[1])
    pm.Bernoulli("y", logit_p=intercept + pm.math.dot(d["X"], beta), observed=d["y"])


def item_response(pm, d):
    people, items = d["y"].shape
    ability = pm.Normal("ability", 0, 1, shape=people)
    difficulty = pm.Normal("difficulty", 0, 2, shape=items)
    discrimination = pm.LogNormal("discrimination", 0, 0.5, shape=items)
    pm.Bernoulli("y", logit_p=discrimination * (ability[:, None] - difficulty), observed=d["y"])


def damped_sine(pm, d):
    amplitude = pm.HalfNormal("amplitude", 5)
    decay = pm.HalfNormal("decay", 1)
    frequency = pm.HalfNormal("frequency", 5)
    phase = pm.Normal("phase", 0, 1)
    sigma = pm.HalfNormal("sigma", 1)
    curve = amplitude * pm.math.exp(-decay * d["t"]) * pm.math.sin(frequency * d["t"] + phase)
    pm.Normal("y", curve, sigma, observed=d["y"])


def negative_binomial(pm, d):
    intercept = pm.Normal("intercept", 0, 5)
    beta = pm.Normal("beta", 0, 2, shape=d["X"].shape[1])
    dispersion = pm.HalfNormal("dispersion", 10)
    mu = pm.math.exp(intercept + pm.math.dot(d["X"], beta))
    pm.NegativeBinomial("y", mu=mu, alpha=dispersion, observed=d["y"])


def softmax(pm, d):
    intercept = pm.Normal("intercept", 0, 2, shape=d["classes"])
    beta = pm.Normal("beta", 0, 1, shape=(d["X"].shape[1], d["classes"]))
    p = pm.math.softmax(intercept + pm.math.dot(d["X"], beta), axis=1)
    pm.Categorical("y", p=p, observed=d["y"])


def mixture(pm, d):
    w = pm.Dirichlet("w", a=np.full(3, 2.0))
    mu = pm.Normal("mu", 0, 5, shape=3)
    sigma = pm.HalfNormal("sigma", 2, shape=3)
    pm.NormalMixture("y", w=w, mu=mu, sigma=sigma, observed=d["y"])


def volatility(pm, d):
    level = pm.Normal("level", 0, 2)
    step_size = pm.HalfNormal("step_size", 0.2)
    z = pm.Normal("z", 0, 1, shape=len(d["y"]))
    log_variance = level + step_size * pm.math.cumsum(z)
    pm.Normal("y", 0, pm.math.exp(log_variance / 2), observed=d["y"])


def garch_priors(pm):
    mu = pm.Normal("mu", 0, 2)
    omega = pm.HalfNormal("omega", 1)
    return mu, omega, pm.Uniform("reaction", 0, 1), pm.Uniform("memory", 0, 1)


def next_variance(variance, previous, mu, omega, reaction, memory):
    return omega + reaction * (previous - mu) ** 2 + memory * variance


def garch_loop(pm, d):
    mu, *others = garch_priors(pm)
    variance, variances = 1.0, []
    for previous in d["y"][:-1]:
        variance = next_variance(variance, previous, mu, *others)
        variances.append(variance)
    pm.Normal("y", mu, pm.math.sqrt(pm.math.stack(variances)), observed=d["y"][1:])


def garch_scan(pm, d):
    mu, *others = garch_priors(pm)
    variances = scan(pm, next_variance, 1.0, d["y"][:-1], [mu, *others])
    pm.Normal("y", mu, pm.math.sqrt(variances), observed=d["y"][1:])


def network(pm, d):
    hidden = d["X"]
    for layer, fan_in in ((1, 10), (2, 16)):
        weights = pm.Normal(f"W{layer}", 0, 1, shape=(fan_in, 16))
        bias = pm.Normal(f"b{layer}", 0, 1, shape=16)
        hidden = pm.math.tanh(pm.math.dot(hidden, weights) + bias)
    output = pm.math.dot(hidden, pm.Normal("w3", 0, 1, shape=16)) + pm.Normal("b3", 0, 1)
    pm.Normal("y", output, pm.HalfNormal("sigma", 1), observed=d["y"])


def matrix_product(pm, d):
    L = pm.Normal("L", 0, 1, shape=d["y"].shape)
    pm.Normal("y", L @ L.T, 1, observed=d["y"])


def gaussian_process(pm, d):
    amplitude = pm.HalfNormal("amplitude", 2)
    length = pm.LogNormal("length", 0, 0.5)
    sigma = pm.HalfNormal("sigma", 1)
    squares, points = (d["x"][:, None] - d["x"]) ** 2, len(d["x"])
    covariance = amplitude**2 * pm.math.exp(-0.5 * squares / length**2) + sigma**2 * np.eye(points)
    pm.MvNormal("y", mu=np.zeros(points), cov=covariance, observed=d["y"])


def recurrence(pm, d):
    feedback = pm.Normal("feedback", 0, 1)
    gain = pm.Normal("gain", 0, 1)
    sigma = pm.HalfNormal("sigma", 1)

    def step(state, force, feedback, gain):
        return feedback * pm.math.tanh(state) + gain * force

    path = scan(pm, step, 0.0, d["force"], [feedback, gain])
    pm.Normal("y", path, sigma, observed=d["y"])


def build(pm, declare, data):
    with pm.Model() as model:
        declare(pm, data)
    return model
