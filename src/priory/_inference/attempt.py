"""How `sample`, `smc` and `nuts` try to record a plain function, and say whether they did."""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from priory._base.alerts import RecordingError
from priory._base.target import Target
from priory._base.types import Floats
from priory._inference.trace import RECORDED, Trace

AnyTrace = TypeVar("AnyTrace", bound=Trace)


class RecordingAttempt(NamedTuple):
    """A target as it was given, and as it was recorded if it was."""

    given: Target
    recorded: Target | None = None
    failure: RecordingError | None = None
    is_required: bool = False

    def run(self, sampler: Callable[[Target], AnyTrace]) -> AnyTrace:
        """Sample the recording. If the function then differs from it, sample the function."""
        if self.failure is not None:
            logging.getLogger("priory").info("%s; it will run in Python", self.failure)
        elif self.recorded is not None:
            logging.getLogger("priory").info(RECORDED)
        try:
            trace = sampler(self.recorded or self.given)
        except RecordingError as error:
            if self.is_required or self.recorded is None:
                raise
            return RecordingAttempt(self.given, failure=error).run(sampler)
        if self.recorded is not None:
            trace._method = f"{trace.method}; {RECORDED}"
        elif (failure := self.failure) is not None:
            why = f"{failure.file}, line {failure.line}: {failure.reason}"
            trace._method = f"{trace.method}; the function ran in Python ({why})"
        return trace


def pop_record_option(function: object, options: dict[str, Any]) -> bool | None:
    """Take `record` out of a plain function's options: True, False, or None to try."""
    if isinstance(function, Target):
        return False
    record = options.pop("record", None)
    if not isinstance(record, bool | np.bool_ | None):
        raise TypeError(f"record must be True, False or None, got {record!r}")
    if record is not None:
        return bool(record)
    if options.get("gradient") is not None:  # the user's gradient is used as it is
        return False
    return None


def try_recording(
    target: Target, record: bool | None, near: Callable[[], object], may_roam: bool = True
) -> RecordingAttempt:
    """Record a plain function's target if that is wanted. `near` gives rows to compare at.

    A function that is compiled already is left alone, unless recording is required.
    """
    if not (record or (record is None and target._is_interpreted)):
        return RecordingAttempt(target)
    rows: Floats = np.array(near(), float).reshape(-1, target.ndim)
    rows = np.clip(rows, target._bounds.lower, target._bounds.upper)
    try:
        return RecordingAttempt(target, target._recorded(rows, may_roam), is_required=bool(record))
    except RecordingError as error:
        if record:
            raise
        return RecordingAttempt(target, failure=error)


def pop_record_to_resume(function: object, trace: Trace, options: dict[str, Any]) -> bool:
    """Take `record` out of the options of `resume`. By default it is as it was for the trace."""
    record = pop_record_option(function, options)
    return RECORDED in trace.method if record is None else record
