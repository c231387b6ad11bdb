"""A model written as in PyMC: how the chance of a cure rises with the dose."""

import numpy as np

import priory.pymc as pm

doses = np.linspace(-2, 2, 80)
cured = np.random.default_rng(0).random(80) < 1 / (1 + np.exp(-2 * doses))

with pm.Model():
    dose = pm.Data("dose", doses)
    bias = pm.Normal("bias", 0, 5)
    slope = pm.Normal("slope", 0, 5)
    pm.Bernoulli("cured", logit_p=bias + slope * dose, observed=cured, shape=dose.shape)
    result = pm.sample(random_seed=0)

    pm.set_data({"dose": [0.0, 1.0]})
    predicted = pm.sample_posterior_predictive(result, random_seed=0)

print(pm.summary(result))
print("the chance of a cure at doses 0 and 1:", predicted["cured"].mean(axis=0).round(2))
