"""The progress bar of a long run."""

import sys
import time
from typing import Any

import numpy as np


class Progress:
    """A bar that, unless asked for, appears only for a person who has waited a second."""

    def __init__(self, wanted: bool | None, total: int | None, label: str) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.due = 0.0 if wanted else time.monotonic() + 1 if wanted is None and watched else np.inf
        self.total, self.label, self.done = total, label, 0
        self.bar: Any = None
        self.add(0)

    def add(self, steps: int) -> None:
        self.done += steps
        if self.bar is not None:
            self.bar.update(steps)
        elif time.monotonic() >= self.due:
            from tqdm.auto import tqdm

            self.bar = tqdm(
                desc=self.label, total=self.total, initial=self.done, unit="step", unit_scale=True
            )

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
