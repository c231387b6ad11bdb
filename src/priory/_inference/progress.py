"""The progress bar of a long run."""

import math
import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm

_PATIENCE = 1  # seconds


def _is_watched() -> bool:
    """Whether there is a notebook or a terminal to show a bar in."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """A bar that, unless asked for, appears only for a person who has waited a second."""

    def __init__(self, wanted: bool | None, total: int | None, label: str) -> None:
        if wanted:
            self.due = 0.0
        elif wanted is None and _is_watched():
            self.due = time.monotonic() + _PATIENCE
        else:
            self.due = math.inf
        self.total = total
        self.label = label
        self.done = 0
        self.bar: tqdm | None = None
        self.add(0)

    def add(self, steps: int) -> None:
        self.done += steps
        if self.bar is not None:
            self.bar.update(steps)
        elif time.monotonic() >= self.due:
            from tqdm import auto

            self.bar = auto.tqdm(
                desc=self.label, total=self.total, initial=self.done, unit="step", unit_scale=True
            )

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
