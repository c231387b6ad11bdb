"""The posteriors of posteriordb that have reference draws and no ODE, written with priory.pymc.

Each function declares a model's variables, under the reference's names, from the data `d`.
"""

import numpy as np

import priory.pymc as pm
import priory.pytensor.tensor as pt
from priory import pytensor

ORDERED = pm.distributions.transforms.ordered


def centred(x):
    return x - x.mean()


def z_score(x):
    return centred(x) / x.std(ddof=1)


def interacting(a, b):
    return a, b, a * b


def volume(d):
    return np.log(d.diam1 * d.diam2 * d.canopy_height)


def area(d):
    return np.log(d.diam1 * d.diam2)


def sizes(d):
    return d.weight, d.diam1, d.diam2, d.canopy_height, d.total_height, d.density


def shapes(d):
    return np.log(d.weight), volume(d), area(d), np.log(d.diam1 / d.diam2), np.log(d.total_height)


# The response, and then the predictors, of the regressions whose coefficients have flat priors.
COLUMNS = {
    "earn_height": lambda d: (d.earn, d.height),
    "log10earn_height": lambda d: (np.log10(d.earn), d.height),
    "logearn_height": lambda d: (np.log(d.earn), d.height),
    "logearn_height_male": lambda d: (np.log(d.earn), d.height, d.male),
    "logearn_interaction": lambda d: (np.log(d.earn), *interacting(d.height, d.male)),
    "logearn_interaction_z": lambda d: (np.log(d.earn), *interacting(z_score(d.height), d.male)),
    "logearn_logheight_male": lambda d: (np.log(d.earn), np.log(d.height), d.male),
    "kidscore_momhs": lambda d: (d.kid_score, d.mom_hs),
    "kidscore_momiq": lambda d: (d.kid_score, d.mom_iq),
    "kidscore_momhsiq": lambda d: (d.kid_score, d.mom_hs, d.mom_iq),
    "kidscore_interaction": lambda d: (d.kid_score, *interacting(d.mom_hs, d.mom_iq)),
    "kidscore_interaction_c": lambda d: (
        (d.kid_score, *interacting(centred(d.mom_hs), centred(d.mom_iq)))
    ),
    "kidscore_interaction_c2": lambda d: (
        (d.kid_score, *interacting(d.mom_hs - 0.5, d.mom_iq - 100))
    ),
    "kidscore_interaction_z": lambda d: (
        (d.kid_score, *interacting(z_score(d.mom_hs) / 2, z_score(d.mom_iq) / 2))
    ),
    "kidscore_mom_work": lambda d: (d.kid_score, *(d.mom_work == kind for kind in (2, 3, 4))),
    "mesquite": lambda d: (*sizes(d), d.group),
    "logmesquite": lambda d: (*np.log(sizes(d)), d.group),
    "logmesquite_logvolume": lambda d: shapes(d)[:2],
    "logmesquite_logva": lambda d: (*shapes(d)[:3], d.group),
    "logmesquite_logvash": lambda d: (*shapes(d), d.group),
    "logmesquite_logvas": lambda d: (*shapes(d), np.log(d.density), d.group),
    "nes": lambda d: (
        *(d.partyid7, d.real_ideo, d.race_adj),
        *(d.age_discrete == age for age in (2, 3, 4)),
        *(d.educ1, d.gender, d.income),
    ),
}
WITH_HALF_CAUCHY = "kidscore_momhs", "kidscore_momiq", "kidscore_momhsiq", "kidscore_interaction"


def regression(name, d):
    y, *columns = COLUMNS[name](d)
    X = np.column_stack([np.ones(len(y)), *columns])
    beta = pm.Flat("beta", shape=X.shape[1])
    sigma = pm.HalfCauchy("sigma", 2.5) if name in WITH_HALF_CAUCHY else pm.HalfFlat("sigma")
    pm.Normal("y", X @ beta, sigma, observed=y)


def blr(d):
    beta = pm.Normal("beta", 0, 10, shape=d.X.shape[1])
    pm.Normal("y", d.X @ beta, pm.HalfNormal("sigma", 10), observed=d.y)


def diamonds(d):
    X = d.X[:, 1:] - d.X[:, 1:].mean(axis=0)
    mean = X @ pm.Normal("b", shape=X.shape[1]) + pm.StudentT("Intercept", 3, mu=8, sigma=10)
    pm.Normal("y", mean, pm.HalfStudentT("sigma", 3, sigma=10), observed=d.Y)


def kilpisjarvi(d):
    alpha, beta = pm.Normal("alpha", d.pmualpha, d.psalpha), pm.Normal("beta", d.pmubeta, d.psbeta)
    pm.Normal("y", alpha + beta * d.x, pm.HalfFlat("sigma"), observed=d.y)


def arK(d):
    order = int(d.K)
    lagged = np.column_stack([d.y[order - lag : -lag] for lag in range(1, order + 1)])
    mean = pm.Normal("alpha", 0, 10) + lagged @ pm.Normal("beta", 0, 10, shape=order)
    pm.Normal("y", mean, pm.HalfCauchy("sigma", 2.5), observed=d.y[order:])


def arma11(d):
    mu, phi, theta = pm.Normal("mu", 0, 10), pm.Normal("phi", 0, 2), pm.Normal("theta", 0, 2)
    sigma = pm.HalfCauchy("sigma", 2.5)
    gaps = d.y - mu - phi * pt.concatenate([mu[None], d.y[:-1]])
    errors, _ = pytensor.scan(lambda gap, last: gap - theta * last, [gaps], [pt.zeros(())])
    pm.Potential("y", pm.logp(pm.Normal.dist(0, sigma), errors))


def garch11(d):
    mu, alpha0, alpha1 = pm.Flat("mu"), pm.HalfFlat("alpha0"), pm.Uniform("alpha1")
    beta1 = pm.Uniform("beta1", 0, 1 - alpha1)
    pm.Potential("flat", pt.log(1 - alpha1))
    news, first = alpha0 + alpha1 * (d.y[:-1] - mu) ** 2, pt.as_tensor(float(d.sigma1) ** 2)
    variances, _ = pytensor.scan(lambda new, last: new + beta1 * last, [news], [first])
    pm.Normal("y", mu, pt.sqrt(pt.concatenate([first[None], variances])), observed=d.y)


def eight_schools_noncentered(d):
    mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
    theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=8))
    pm.Normal("y", theta, d.sigma, observed=d.y)


def kernel(d):
    rho, alpha = pm.Gamma("rho", 25, 4), pm.HalfNormal("alpha", 2)
    return (alpha**2 * pm.gp.cov.ExpQuad(1, rho))(d.x[:, None])


def gp_regr(d):
    covariance = kernel(d) + pm.HalfNormal("sigma") * np.eye(len(d.x))
    pm.MvNormal("y", np.zeros(len(d.x)), covariance, observed=d.y)


def gp_pois_regr(d):
    factor = pt.linalg.cholesky(kernel(d) + 1e-10 * np.eye(len(d.x)))
    f = pm.Deterministic("f", factor @ pm.Normal("z", shape=len(d.x)))
    pm.Poisson("k", pt.exp(f), observed=d.k)


def low_dim_gauss_mix(d):
    mu = pm.Normal("mu", 0, 2, shape=2, transform=ORDERED, initval=[-1, 1])
    sigma, theta = pm.HalfNormal("sigma", 2, shape=2), pm.Beta("theta", 5, 5)
    pm.NormalMixture("y", pt.stack([theta, 1 - theta]), mu, sigma, observed=d.y)


def hidden_markov(emissions, concentrations):
    """The forward algorithm, from (times, states) log densities."""
    rows = [pm.Dirichlet(f"theta{k + 1}", row) for k, row in enumerate(concentrations)]
    log_moves = pt.log(pt.stack(rows))

    def forward(emission, last):
        return pm.math.logsumexp(last[:, None] + log_moves, axis=0, keepdims=False) + emission

    joint, _ = pytensor.scan(forward, [emissions[1:]], [emissions[0]])
    pm.Potential("y", pm.math.logsumexp(joint[-1]))


def positive_ordered(name, means):
    return pm.TruncatedNormal(name, means, 1, lower=0, transform=ORDERED, initval=[1, 2])


def hmm_example(d):
    mu = positive_ordered("mu", [3, 10])
    hidden_markov(pm.logp(pm.Normal.dist(mu), d.y[:, None]), np.ones((2, 2)))


def hmm_drive_0(d):
    phi, rate = positive_ordered("phi", [0, 3]), positive_ordered("lambda", [0, 3])
    by_speed = pm.logp(pm.Exponential.dist(phi), d.u[:, None])
    hidden_markov(by_speed + pm.logp(pm.Exponential.dist(rate), d.v[:, None]), d.alpha)


def hmm_drive_1(d):
    phi, mean = (pm.Normal(name, [0, 3], 1, transform=ORDERED) for name in ("phi", "lambda"))
    by_speed = pm.logp(pm.Normal.dist(phi, d.tau), d.u[:, None])
    hidden_markov(by_speed + pm.logp(pm.Normal.dist(mean, d.rho), d.v[:, None]), d.alpha)


def model(name, d):
    with pm.Model() as made:
        regression(name, d) if name in COLUMNS else globals()[name](d)
    return made
