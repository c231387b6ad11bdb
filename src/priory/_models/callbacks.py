"""A user's function as the evaluators see it: Python, numba or C."""

import ctypes
import sys
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from priory._base.target import show
from priory._base.types import Floats
from priory._base.validation import as_numbers, real_if_exact

_DOUBLES = ctypes.POINTER(ctypes.c_double)
_SIGNATURE = "int f(size_t ndim, const double *x, double *out, void *data)"
_one_at_a_time = threading.RLock()


class Callback:
    """A Python function of (x, *args) that gives the log density or, with a size, the gradient."""

    address = 0  # of a C function to call instead
    data_address = 0

    def __init__(self, function: Any, args: tuple[Any, ...], size: int | None) -> None:
        self.function = function
        self.args = args
        self.is_gradient = size is not None
        self.size = 1 if size is None else size  # of the result
        self.role = "gradient" if self.is_gradient else "log density"

    def __call__(self, x: Floats) -> Floats | None:
        """Return the result at x, or None if the point is rejected. The slow way."""
        return self.checked(self.interpreted(x.copy(), *self.args))

    @property
    def interpreted(self) -> Any:
        """What to call if there is no C function."""
        return self.function

    def checked(self, result: Any) -> Floats:
        """Return what the function returned as a vector, if it is `size` real numbers."""
        try:
            values = real_if_exact(np.asarray(result))
        except ValueError:
            values = np.asarray(None)
        is_vector = values.size == self.size == max(values.shape, default=1)
        if values.dtype.kind not in "fiu" or not is_vector:
            wanted = f"{self.size} real numbers" if self.size > 1 else "one real number"
            found = f"an array of shape {values.shape}" if values.size > 1 else repr(result)
            raise TypeError(f"the {self.role} function must return {wanted}, but returned {found}")
        return np.require(values.reshape(-1), np.float64, ["C", "A"])

    def infinite(self, x: Floats) -> Exception:
        return ValueError(
            f"the log density is +inf at {show(x)}; it must be finite, or -inf outside the "
            "support. If the point is outside the support, pass bounds="
        )


class CCallback(Callback):
    """A ctypes function or numba cfunc. Status 0 is success, above rejects, below is fatal."""

    def __init__(self, function: Any, args: tuple[Any, ...], size: int | None) -> None:
        if len(args) > 1:
            raise ValueError(
                "a C function takes one entry in args: the array that `data` points to"
            )
        super().__init__(function, tuple(as_numbers("args", a).copy() for a in args), size)
        types = self.pointer.argtypes
        if self.pointer.restype is not ctypes.c_int or (
            types is not None
            and (len(types) != 4 or not all(t in (_DOUBLES, ctypes.c_void_p) for t in types[1:]))
        ):
            raise TypeError(f"a C {self.role} function must have the signature {_SIGNATURE}")

    @property
    def pointer(self) -> Any:
        return getattr(self.function, "ctypes", self.function)

    @property
    def address(self) -> int:  # type: ignore[override]
        address = ctypes.cast(self.pointer, ctypes.c_void_p).value
        if address is None:
            raise ValueError(f"the {self.role} function is a null pointer")
        return address

    @property
    def data_address(self) -> int:  # type: ignore[override]
        return self.args[0].ctypes.data if self.args else 0

    def __call__(self, x: Floats) -> Floats | None:
        argument = x.copy()
        out = np.full(self.size, np.nan)
        prototype = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, *[ctypes.c_void_p] * 3)
        call = prototype(self.address)
        status = call(len(x), argument.ctypes.data, out.ctypes.data, self.data_address)
        if status < 0:
            raise self.failure(status, x)
        return out if status == 0 else None

    def failure(self, status: int, x: Floats) -> Exception:
        return RuntimeError(f"the {self.role} function returned status {status} at {show(x)}")

    def __getstate__(self) -> dict[str, Any]:
        raise TypeError(
            "a C function cannot be sent to another process; use threads (n_jobs), or an @njit or "
            "Python function"
        )


def _has_one_queue() -> bool:
    import numba

    numba.get_num_threads()  # which starts the layer
    return bool(numba.threading_layer() == "workqueue")


class NumbaCallback(Callback):
    """An @njit function, called through a C wrapper that is compiled on first use.

    The wrapper holds the arguments as read-only constants. A function that cannot take them so, or
    that two threads must not enter at once, is called through the interpreter instead.
    """

    def __init__(self, function: Any, args: tuple[Any, ...], size: int | None) -> None:
        # The wrapper freezes its arguments; copies keep later errors consistent with it.
        args = tuple(a.copy() if isinstance(a, np.ndarray) else a for a in args)
        super().__init__(function, args, size)

    @cached_property
    def wrapper(self) -> Any:
        """The C function, or None."""
        import numba

        try:
            wrapper = self._compiled()
        except numba.core.errors.NumbaError:
            return None
        # This layer of threads aborts the process if a second thread starts a parallel loop.
        if "numba_parallel_for" in wrapper.inspect_llvm() and _has_one_queue():
            return None
        return wrapper

    @property
    def interpreted(self) -> Any:
        return self._call_alone

    def _call_alone(self, x: Floats, *args: Any) -> Any:
        with _one_at_a_time:
            return self.function(x, *args)

    def _compiled(self) -> Any:
        import numba
        from numba import types

        function = self.function
        args = self.args
        size = self.size
        signature = (types.float64[::1], *map(numba.typeof, args))
        typing = function.typingctx
        typing.refresh()
        returned = typing.resolve_function_type(numba.typeof(function), signature, {})
        kind = getattr(returned, "return_type", None)
        is_number = isinstance(kind, types.Float | types.Integer) and size == 1
        if not (is_number or isinstance(kind, types.Array | types.UniTuple)):
            raise TypeError(
                f"the {self.role} function must take a float64 vector and return "
                f"{f'{size} real numbers' if size > 1 else 'one real number'}; it returns {kind}"
            )
        listed: Callable[[Any], Any] = numba.njit(
            (lambda result: (result,)) if is_number else (lambda result: result)
        )

        @numba.njit
        def fill(x: Any, out: Any) -> bool:
            result = listed(function(x, *args))
            if len(result) == size:
                for i in range(size):
                    out[i] = result[i]
            return len(result) == size

        doubles = types.CPointer(types.float64)

        @numba.cfunc(types.intc(types.uintp, doubles, doubles, types.voidptr))
        def wrapper(ndim: Any, x: Any, out: Any, data: Any) -> int:
            try:
                return 0 if fill(numba.carray(x, (ndim,)), out) else -1
            except Exception:
                return -1

        return wrapper

    @property
    def address(self) -> int:  # type: ignore[override]
        return 0 if self.wrapper is None else int(self.wrapper.address)

    def failure(self, status: int, x: Floats) -> Exception:
        self(x)  # through the interpreter, the function's own exception comes out
        return RuntimeError(f"the {self.role} function raised an exception at {show(x)}")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "wrapper"}


def as_callback(name: str, function: Any, args: tuple[Any, ...], size: int | None) -> Callback:
    """Recognise the kind of a function. numba is never imported for this."""
    if isinstance(getattr(function, "ctypes", function), ctypes._CFuncPtr):  # type: ignore[attr-defined]
        return CCallback(function, args, size)
    if not callable(function):
        raise TypeError(f"{name} must be callable, got {function!r}")
    numba = sys.modules.get("numba")
    if numba and numba.extending.is_jitted(function) and function.targetoptions.get("nopython"):
        return NumbaCallback(function, args, size)
    return Callback(function, args, size)
