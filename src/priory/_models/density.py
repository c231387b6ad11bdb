"""A target made from a user's own function."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from priory._base.limits import MAX_PARAMETERS
from priory._base.parameters import Bounds, Layout
from priory._base.target import Evaluator, Target
from priory._base.types import Floats
from priory._base.validation import as_count
from priory._core.density import DensityEvaluator
from priory._models.callbacks import Callback, as_callback

if TYPE_CHECKING:
    from priory._models.recording import Recording

_OFF_THE_BOUND = 1e-6  # of the range, or of the bound's size: where a start on a bound is moved to


def _as_layout(
    names: Iterable[str] | Mapping[str, int | tuple[int, ...]] | None, ndim: int
) -> Layout:
    if names is None:
        return Layout({"x": (ndim,)})
    if isinstance(names, Mapping):
        shapes = {
            name: tuple(as_count(f"a length of {name!r}", n) for n in np.atleast_1d(shape).tolist())
            for name, shape in names.items()
        }
    else:
        listed = [names] if isinstance(names, str) else list(names)
        shapes = dict.fromkeys(listed, ())
        if len(shapes) < len(listed):
            raise ValueError(f"names has {max(listed, key=listed.count)!r} more than once")
    if not all(isinstance(name, str) for name in shapes):
        raise TypeError(f"names must be strings, got {list(shapes)}")
    layout = Layout({str(name): shape for name, shape in shapes.items()})
    if layout.ndim != ndim:
        raise ValueError(f"names covers {layout.ndim} parameters, but ndim is {ndim}")
    return layout


class Density(Target):
    """A target from a function that returns a log density, up to a constant.

    Parameters
    ----------
    function : callable
        ``function(x, *args)``, with `x` a float64 vector, returns one number: -inf outside the
        support. A numba ``@njit`` function runs without the interpreter. So does a ctypes
        function or numba ``cfunc`` of the form
        ``int f(size_t ndim, const double *x, double *out, void *data)``, which writes its result to
        `out` and returns 0, a positive status to reject the point, or a negative one to stop.
    ndim : int
        The length of `x`.
    gradient : callable, optional
        Called in the same way; gives `ndim` numbers.
    names : sequence of str, or dict of str to shape, optional
        A name for each parameter, or for each block of them. The default is one block, ``"x"``.
    bounds : sequence of (low, high), optional
        A pair for each parameter, with None for an open end. The function is never called outside
        them, and needs no Jacobian.
    args : tuple
        Further arguments. For a C function, at most one array: `data` points to a float64 copy.
    record : bool
        Whether to record the function, once, into a native program. The target then has the
        program's gradient, needs no GIL, and pickles without the function. Constant bounds that the
        function tests become `bounds`. It is compared with the function now, and before and after
        each run.

    Raises
    ------
    RecordingError
        If `record` is set and the function cannot be recorded.

    Examples
    --------
    >>> target = Density(lambda x: -x[0], 1, names=["rate"], bounds=[(0, None)])
    >>> target.log_density([2.0]), target.log_density([-2.0])
    (-2.0, -inf)

    >>> def exponential(x):
    ...     return -2 * x[0] if x[0] > 0 else -np.inf
    >>> Density(exponential, 1, record=True).value_and_gradient([3.0])
    (-6.0, array([-2.]))
    """

    _recording: "Recording | None" = None

    def __init__(
        self,
        function: Callable[..., Any],
        ndim: int,
        gradient: Callable[..., Any] | None = None,
        names: Iterable[str] | Mapping[str, int | tuple[int, ...]] | None = None,
        bounds: Iterable[Any] | None = None,
        args: tuple[Any, ...] = (),
        record: bool = False,
    ) -> None:
        ndim = as_count("ndim", ndim, maximum=MAX_PARAMETERS)
        if not isinstance(args, tuple):
            raise TypeError(f"args must be a tuple, such as (data,); got {type(args).__name__}")
        self._layout = _as_layout(names, ndim)
        self._bounds = Bounds.from_pairs(bounds, ndim)
        self._function = as_callback("function", function, args, None)
        self._gradient = None if gradient is None else as_callback("gradient", gradient, args, ndim)
        self._has_gradient = gradient is not None
        if not isinstance(record, bool | np.bool_):
            raise TypeError(f"record must be True or False, got {record!r}")
        if record:
            self._record(None, may_roam=True)

    def _record(self, near: Floats | None, may_roam: bool) -> None:
        from priory._models.recording import verified
        from priory._recording.record import record

        callback = self._function
        graphs = partial(record, callback.function, self.ndim, callback.args, {})

        def called(x: Floats) -> float:
            return float(callback.checked(callback.function(x, *callback.args))[0])

        recording = verified(callback.function, graphs, called, self._bounds, near, may_roam)
        self._recording = recording
        self._bounds = recording.bounds
        self._has_gradient = True
        del self._function, self._gradient

    def _recorded(self, near: Floats | None, may_roam: bool = True) -> Self:
        recorded = copy.copy(self)
        recorded._record(near, may_roam)
        return recorded

    def _confirm(self, draws: Floats | None = None) -> None:
        if self._recording is not None:
            self._recording.confirm(draws)

    def _moved_inside(self, x: Floats) -> Floats:
        if self._recording is None:
            return x
        low = self._bounds.lower
        high = self._bounds.upper
        given = self._recording.given
        sizes = np.where(x == 0, 1, np.abs(x))
        step = _OFF_THE_BOUND * np.where(high - low < math.inf, high - low, sizes)
        is_on_low = (x == low) & (x > given.lower)
        is_on_high = (x == high) & (x < given.upper)
        return np.select([is_on_low, is_on_high], [x + step, x - step], x)

    @property
    def _is_interpreted(self) -> bool:  # type: ignore[override]
        return self._recording is None and type(self._function) is Callback

    @property
    def _is_native(self) -> bool:  # type: ignore[override]
        return self._recording is not None or all(
            each.address for each in (self._function, self._gradient) if each is not None
        )

    def _evaluator(self) -> Evaluator:
        if self._recording is not None:
            return self._recording.evaluator()
        bounds = self._bounds
        return DensityEvaluator(self._function, self._gradient, bounds.lower, bounds.upper)
