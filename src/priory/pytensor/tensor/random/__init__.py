"""Draws by NumPy's names. Each is the ``.dist()`` of one of `priory.pymc`'s distributions."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any, NamedTuple

from priory._graph.array import Expression, as_expression
from priory._graph.docstrings import COMMON, described, numpydoc
from priory._graph.errors import UnsupportedError


class _Argument(NamedTuple):
    name: str  # NumPy's
    in_pymc: str
    default: Any = Parameter.empty
    is_reciprocal: bool = False  # whether PyMC's is 1 over it

    def entry(self, kind: str) -> str:
        default = "" if self.default is Parameter.empty else f", default {self.default}"
        role = "The reciprocal of" if self.is_reciprocal else "Passed on as"
        return f"{self.name} : tensor_like{default}\n{role} ``{self.in_pymc}`` of ``pm.{kind}``."


def _location_and_scale(location: str, scale: str) -> list[_Argument]:
    return [_Argument("loc", location, 0.0), _Argument("scale", scale, 1.0)]


_DRAWS: dict[str, tuple[str, list[_Argument]]] = {
    "normal": ("Normal", _location_and_scale("mu", "sigma")),
    "standard_normal": ("Normal", []),
    "lognormal": ("LogNormal", [_Argument("mean", "mu", 0.0), _Argument("sigma", "sigma", 1.0)]),
    "uniform": ("Uniform", [_Argument("low", "lower", 0.0), _Argument("high", "upper", 1.0)]),
    "laplace": ("Laplace", _location_and_scale("mu", "b")),
    "logistic": ("Logistic", _location_and_scale("mu", "s")),
    "cauchy": ("Cauchy", _location_and_scale("alpha", "beta")),
    "exponential": ("Exponential", [_Argument("scale", "lam", 1.0, is_reciprocal=True)]),
    "beta": ("Beta", [_Argument("alpha", "alpha"), _Argument("beta", "beta")]),
    "bernoulli": ("Bernoulli", [_Argument("p", "p")]),
    "binomial": ("Binomial", [_Argument("n", "n"), _Argument("p", "p")]),
    "poisson": ("Poisson", [_Argument("lam", "mu", 1.0)]),
    "categorical": ("Categorical", [_Argument("p", "p")]),
    "multinomial": ("Multinomial", [_Argument("n", "n"), _Argument("p", "p")]),
    "dirichlet": ("Dirichlet", [_Argument("alphas", "a")]),
    "multivariate_normal": ("MvNormal", [_Argument("mean", "mu"), _Argument("cov", "cov")]),
}
_SIZE = (
    "size : int or tuple of int, optional\n"
    "The shape of a batch of independent draws; by default, that of the parameters."
)


def _drawing(name: str, kind: str, own: list[_Argument]) -> Callable[..., Expression]:
    defaults = {each.name: each.default for each in own} | {"size": None, "name": None}
    signature = Signature(
        [Parameter(key, Parameter.POSITIONAL_OR_KEYWORD, default=x) for key, x in defaults.items()]
    )

    def draw(*arguments: Any, **options: Any) -> Expression:
        from priory import pymc

        bound = signature.bind(*arguments, **options)
        bound.apply_defaults()
        parameters = {}
        for each in own:
            value = as_expression(bound.arguments[each.name])
            parameters[each.in_pymc] = 1 / value if each.is_reciprocal else value
        drawn: Expression = getattr(pymc, kind).dist(**parameters, size=bound.arguments["size"])
        drawn.name = bound.arguments["name"]
        return drawn

    doc = numpydoc(
        f"Return a random variable that belongs to no model, as ``pm.{kind}.dist`` does.",
        [*(each.entry(kind) for each in own), _SIZE, COMMON["name"]],
        "TensorVariable\nIts shape is that of the batch, and then that of one draw.",
    )
    return described(draw, name, __name__, doc, signature)


globals().update({name: _drawing(name, kind, own) for name, (kind, own) in _DRAWS.items()})


def __getattr__(name: str) -> Callable[..., Expression]:
    raise UnsupportedError(f"pytensor.tensor.random.{name}", "use a distribution's .dist()")
