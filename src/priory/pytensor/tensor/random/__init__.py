"""Draws by NumPy's names. Each is the ``.dist()`` of one of `priory.pymc`'s distributions."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from priory._graph.array import Expression, as_expression
from priory._graph.errors import UnsupportedError

_REQUIRED = Parameter.empty
# The distribution, and for each of NumPy's parameters its default and PyMC's name for it.
_DRAWS: dict[str, tuple[str, dict[str, tuple[Any, str]]]] = {
    "normal": ("Normal", {"loc": (0.0, "mu"), "scale": (1.0, "sigma")}),
    "standard_normal": ("Normal", {}),
    "lognormal": ("LogNormal", {"mean": (0.0, "mu"), "sigma": (1.0, "sigma")}),
    "uniform": ("Uniform", {"low": (0.0, "lower"), "high": (1.0, "upper")}),
    "laplace": ("Laplace", {"loc": (0.0, "mu"), "scale": (1.0, "b")}),
    "logistic": ("Logistic", {"loc": (0.0, "mu"), "scale": (1.0, "s")}),
    "cauchy": ("Cauchy", {"loc": (0.0, "alpha"), "scale": (1.0, "beta")}),
    "exponential": ("Exponential", {"scale": (1.0, "1/lam")}),
    "beta": ("Beta", {"alpha": (_REQUIRED, "alpha"), "beta": (_REQUIRED, "beta")}),
    "bernoulli": ("Bernoulli", {"p": (_REQUIRED, "p")}),
    "binomial": ("Binomial", {"n": (_REQUIRED, "n"), "p": (_REQUIRED, "p")}),
    "poisson": ("Poisson", {"lam": (1.0, "mu")}),
    "categorical": ("Categorical", {"p": (_REQUIRED, "p")}),
    "multinomial": ("Multinomial", {"n": (_REQUIRED, "n"), "p": (_REQUIRED, "p")}),
    "dirichlet": ("Dirichlet", {"alphas": (_REQUIRED, "a")}),
    "multivariate_normal": ("MvNormal", {"mean": (_REQUIRED, "mu"), "cov": (_REQUIRED, "cov")}),
}


def __getattr__(name: str) -> Callable[..., Expression]:
    if name not in _DRAWS:
        raise UnsupportedError(f"pytensor.tensor.random.{name}", "use a distribution's .dist()")
    kind, own = _DRAWS[name]
    defaults = {key: default for key, (default, _) in own.items()} | {"size": None, "name": None}
    signature = Signature(
        [Parameter(key, Parameter.POSITIONAL_OR_KEYWORD, default=x) for key, x in defaults.items()]
    )

    def draw(*arguments: Any, **options: Any) -> Expression:
        from priory import pymc

        bound = signature.bind(*arguments, **options)
        bound.apply_defaults()
        parameters = {}
        for key, (_, theirs) in own.items():
            value = as_expression(bound.arguments[key])
            parameters[theirs.removeprefix("1/")] = 1 / value if "/" in theirs else value
        drawn: Expression = getattr(pymc, kind).dist(**parameters, size=bound.arguments["size"])
        drawn.name = bound.arguments["name"]
        return drawn

    return draw
