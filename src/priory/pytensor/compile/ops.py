"""Python functions as operations. They can be imported, and not used."""

from collections.abc import Callable
from typing import NoReturn

from priory.pytensor._recording import NO_CUSTOM_OPS, refused


def _decorator(name: str, *takes: str) -> Callable[..., NoReturn]:
    what = f"a custom PyTensor Op ({name})"
    return refused(what, NO_CUSTOM_OPS, name=name, module=__name__, takes=takes)


as_op = _decorator("as_op", "itypes", "otypes", "infer_shape")
wrap_py = _decorator("wrap_py", "itypes", "otypes", "infer_shape")
wrap_jax = _decorator("wrap_jax", "jax_function")
