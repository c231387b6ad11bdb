"""The layers of a fully connected network: all that its posterior needs to know of it."""

import itertools
from collections.abc import Iterable
from typing import Protocol

from priory._base.limits import MAX_WEIGHTS
from priory._base.parameters import Layout
from priory._base.types import Floats
from priory._base.validation import as_choice, as_count
from priory._core.dispatch import kernel
from priory._models.likelihoods import LIKELIHOODS, Likelihood


class Predictor(Protocol):
    """One thread's forward passes. reference/_network.py shows what each method does."""

    def predict(
        self,
        weights: Floats,
        X: Floats,
        out: Floats,
        first: int,
        last: int,
        respond: bool,
        mode: Floats | None = None,
    ) -> bool: ...

    def jacobian(self, weights: Floats, X: Floats, out: Floats) -> None: ...


class NetworkShape:
    """The sizes, activation and likelihood of a `Network`, which describes the arguments."""

    def __init__(
        self,
        n_inputs: int = 2,
        hidden: Iterable[int] | int = (5,),
        activation: str = "relu",
        likelihood: str = "bernoulli",
        n_classes: int | None = None,
    ) -> None:
        widths = hidden if isinstance(hidden, Iterable) else (hidden,)
        self._activation = as_choice("activation", activation, ("relu", "tanh"))
        self._likelihood = as_choice("likelihood", likelihood, LIKELIHOODS)
        if (likelihood == "categorical") != (n_classes is not None):
            raise ValueError('n_classes is needed for likelihood="categorical", and for no other')
        options = () if n_classes is None else (as_count("n_classes", n_classes, 2),)
        self._family: Likelihood = LIKELIHOODS[likelihood](*options)
        self._sizes = (
            as_count("n_inputs", n_inputs),
            *(as_count(f"hidden[{layer}]", width) for layer, width in enumerate(widths)),
            self._family.n_outputs,
        )
        self._layout = Layout(
            {
                f"layer{layer}": (n_units, 1 + fan_in)
                for layer, (fan_in, n_units) in enumerate(itertools.pairwise(self._sizes), 1)
            }
        )
        if self.n_weights > MAX_WEIGHTS:
            raise ValueError(
                f"the network has {self.n_weights:,} weights, and the limit is {MAX_WEIGHTS:,}"
            )

    @property
    def n_inputs(self) -> int:
        """The number of columns of X."""
        return self._sizes[0]

    @property
    def hidden(self) -> tuple[int, ...]:
        """The width of each hidden layer."""
        return self._sizes[1:-1]

    @property
    def n_outputs(self) -> int:
        """The units of the last layer: one for each class, two if heteroscedastic, or else one."""
        return self._sizes[-1]

    @property
    def activation(self) -> str:
        """The hidden units' function, ``"relu"`` or ``"tanh"``."""
        return self._activation

    @property
    def likelihood(self) -> str:
        """The name of the distribution of y, given the outputs."""
        return self._likelihood

    @property
    def n_classes(self) -> int | None:
        """The number of classes for ``"categorical"``, and None for any other likelihood."""
        return self.n_outputs if self.likelihood == "categorical" else None

    @property
    def n_weights(self) -> int:
        """The length of the flat vector of weights, with the biases."""
        return self._layout.ndim

    def _predictor(self) -> Predictor:
        predictor: Predictor = kernel("network").Predictor(self)
        return predictor
