"""Reports what is installed and what is in use."""

from priory._base.threads import usable_cores
from priory._core import dispatch


def show_config() -> None:
    """Print the versions of priory and its dependencies, and the instruction set in use.

    The environment variable ``PRIORY_SIMD=baseline`` or ``avx2``, set before the import, lowers the
    instruction set.
    """
    import platform
    from importlib.metadata import version

    lines = {
        "priory": version("priory"),
        "instruction set": f"{dispatch.INSTRUCTION_SET} (of {', '.join(dispatch.AVAILABLE)})",
        "cores": usable_cores(),
        "python": platform.python_version(),
        "platform": platform.platform(),
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn", "arviz-stats")},
    }
    for name, value in lines.items():
        print(f"{name:<16} {value}")
