"""Writes expressions again, with others in the place of some of their inputs."""

from collections.abc import Mapping
from typing import Any

from priory._graph.record import Known, Record, walk_records


class Substitution:
    """Call it on a record, or on a structure that holds records, for the rewritten one.

    What depends on nothing in `given` is returned as it is. More may be given between calls.
    """

    def __init__(self, given: Mapping[Any, Any]) -> None:
        self.new: dict[Record, Record] = dict(given)

    def __call__(self, value: Any) -> Any:
        if isinstance(value, Record):
            return self._of_record(value)
        if type(value) is Known:
            return Known(self._of_record(value.record))
        if type(value) in (tuple, list):
            return type(value)(map(self, value))
        if type(value) is slice:
            return slice(*self((value.start, value.stop, value.step)))
        if type(value) is dict:
            return {key: self(part) for key, part in value.items()}
        if hasattr(type(value), "substituted"):
            return value.substituted(self)
        return value

    def _of_record(self, root: Record) -> Record:
        for record in walk_records([root], stop=self.new.__contains__):
            if record not in self.new:
                is_kept = all(self.new[below] is below for below in record.inputs)
                self.new[record] = record if is_kept else record.substituted(self)
        return self.new[root]
