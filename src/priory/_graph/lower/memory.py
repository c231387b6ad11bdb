"""A program's statements before they have addresses, and how they get them.

A buffer's room goes to another once its last reader has run, so a workspace stays small, and warm.
That is linear-scan allocation (Poletto and Sarkar, 1999), with a free list for each size.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from priory._graph.lower.places import Buffer

_OPERANDS = 4  # of an instruction, as in _core/graph/instruction.pxi
_UNUSED_OPERAND = [1, 0, 0, 0, 0, 0]  # the first constant, with no step and no strides


class Operand(NamedTuple):
    buffer: Buffer
    offset: int
    step: int
    strides: tuple[int, ...]  # by batch, row and column


class Instruction(NamedTuple):
    """As in _core/graph/instruction.pxi."""

    code: int
    is_for_value: bool
    accumulates: bool
    sizes: tuple[int, ...]  # batch, m, n, k
    operands: list[Operand]  # the result first
    may_overwrite: bool  # whether its result can take the room of an input that is laid out alike


@dataclass(eq=False)
class Block:
    """Statements that run `turns` times; or, if `is_shared`, blocks that may run at once."""

    turns: int = 1
    is_shared: bool = False
    statements: list["Instruction | Block"] = field(default_factory=list)
    start: int = 0  # of its own buffers, within the enclosing block's room

    @property
    def is_for_value(self) -> bool:
        return any(statement.is_for_value for statement in self.statements)


def _overwritable(statement: Instruction | Block) -> list[Buffer]:
    """Return the inputs of which each entry is read just before the result's own is written."""
    if isinstance(statement, Block) or not statement.may_overwrite:
        return []
    out, *inputs = statement.operands
    unlike = {x.buffer for x in inputs if x[1:] != out[1:] or x.buffer.size != out.buffer.size}
    return [x.buffer for x in inputs if x.buffer not in unlike]


def allocate(
    block: Block, inputs: tuple[Buffer, ...] = (), outputs: tuple[Buffer, ...] = ()
) -> tuple[int, list[Buffer]]:
    """Give a block's buffers their offsets. Return their total size, and the others it uses."""
    uses: list[list[Buffer]] = [list(inputs)]
    rooms: list[tuple[Block, Buffer]] = []
    for statement in block.statements:
        if isinstance(statement, Block):
            size, outer = allocate(statement)
            rooms.append((statement, Buffer(size, block)))
            used = [*outer, rooms[-1][1]]
        else:
            used = [operand.buffer for operand in statement.operands]
        if block.is_shared:
            uses[-1] += used
        else:
            uses.append(used)
    uses.append(list(outputs))

    last_use = {buffer: index for index, used in enumerate(uses) for buffer in used}
    total = 0
    placed = set()
    free: dict[int, list[int]] = {}  # offsets by size
    for index, used in enumerate(uses):
        own = [buffer for buffer in dict.fromkeys(used) if buffer.block is block]
        if 0 < index <= len(block.statements) and used and used[0] in own and used[0] not in placed:
            for spent in _overwritable(block.statements[index - 1]):
                if spent.block is block and last_use[spent] == index:
                    used[0].offset = spent.offset
                    placed.add(used[0])
                    own.remove(spent)
                    break
        for buffer in own:
            if buffer in placed:
                continue
            placed.add(buffer)
            if free.get(buffer.size):
                buffer.offset = free[buffer.size].pop()
            else:
                buffer.offset = total
                total = total + buffer.size
        for buffer in own:
            if last_use[buffer] == index:
                free.setdefault(buffer.size, []).append(buffer.offset)
    for inner, room in rooms:
        inner.start = room.offset
    return total, [buffer for buffer in last_use if buffer.block not in (block, None)]


def _row(head: list[int], operands: list[Operand], starts: dict[Block | None, int]) -> list[int]:
    for buffer, offset, step, strides in operands:
        address = starts[buffer.block] + buffer.offset + offset
        is_constant = buffer.block is None
        head += (int(is_constant), address, step, *strides)
    return head + _UNUSED_OPERAND * (_OPERANDS - len(operands))


def table_rows(
    block: Block, codes: Mapping[str, int], starts: dict[Block | None, int]
) -> list[list[int]]:
    """Return the rows that _core/graph/link.pxi reads. `starts` has each open block's address."""
    rows: list[list[int]] = []
    for statement in block.statements:
        if isinstance(statement, Block):
            starts[statement] = starts[block] + statement.start
            rows += table_rows(statement, codes, starts)
        else:
            head = [statement.code, statement.is_for_value, statement.accumulates, *statement.sizes]
            rows.append(_row(head, statement.operands, starts))
    if block.is_shared:
        head = [codes["SHARE"], block.is_for_value, 0, len(block.statements), 1, 1, len(rows)]
    else:
        head = [codes["LOOP"], block.is_for_value, 0, block.turns, 1, 1, len(rows)]
    return [_row(head, [], starts), *rows]
