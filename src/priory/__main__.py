"""The demo: ``python -m priory [--plots DIR]``."""

import argparse
import importlib.util
from pathlib import Path

from priory import _demo


def main() -> None:
    """Read the command line, and run the demo."""
    parser = argparse.ArgumentParser(
        prog="python -m priory",
        description="Fit a table, a model and a function, and solve some textbook problems.",
    )
    parser.add_argument("--plots", type=Path, metavar="DIR", help="save the figures in this folder")
    folder = parser.parse_args().plots
    if folder is not None:
        if importlib.util.find_spec("matplotlib") is None:
            parser.error("--plots needs matplotlib; install priory's `plot` extra")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            parser.error(f"--plots: {error}")
    _demo.run(folder)


if __name__ == "__main__":
    main()
