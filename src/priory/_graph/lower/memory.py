"""A program's statements before they have addresses, and how they get them.

A buffer's room goes to another once its last reader has run, so a workspace stays small, and warm.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from priory._graph.lower.places import Buffer


class Operand(NamedTuple):
    buffer: Buffer
    offset: int
    step: int
    strides: tuple[int, int, int]  # by batch, row and column


class Instruction(NamedTuple):
    """As in _core/graph/instruction.pxi."""

    code: int
    is_for_value: bool
    accumulates: bool
    sizes: tuple[int, int, int, int]  # batch, m, n, k
    operands: list[Operand]  # the result first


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


def allocate(
    block: Block, inputs: tuple[Buffer, ...] = (), outputs: tuple[Buffer, ...] = ()
) -> tuple[int, list[Buffer]]:
    """Give each of a block's buffers its offset. Return their total size, and the others it uses."""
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
    total, placed = 0, set()
    free: dict[int, list[int]] = {}  # offsets by size
    for index, used in enumerate(uses):
        own = [buffer for buffer in dict.fromkeys(used) if buffer.block is block]
        for buffer in own:
            if buffer in placed:
                continue
            placed.add(buffer)
            if free.get(buffer.size):
                buffer.offset = free[buffer.size].pop()
            else:
                buffer.offset, total = total, total + buffer.size
        for buffer in own:
            if last_use[buffer] == index:
                free.setdefault(buffer.size, []).append(buffer.offset)
    for inner, room in rooms:
        inner.start = room.offset
    return total, [buffer for buffer in last_use if buffer.block not in (block, None)]


def table_rows(
    block: Block, loop: int, share: int, starts: dict[Block | None, int]
) -> list[list[int]]:
    """Return the rows that _core/graph/link.pxi reads. `starts` has each open block's address."""
    rows: list[list[int]] = []
    unused = [1, 0, 0, 0, 0, 0]  # the first constant
    for statement in block.statements:
        if isinstance(statement, Block):
            starts[statement] = starts[block] + statement.start
            body = table_rows(statement, loop, share, starts)
            code, count = (
                (share, len(statement.statements))
                if statement.is_shared
                else (loop, statement.turns)
            )
            rows += [[code, statement.is_for_value, 0, count, 1, 1, len(body), *unused * 4], *body]
            continue
        row = [statement.code, statement.is_for_value, statement.accumulates, *statement.sizes]
        for buffer, offset, step, strides in statement.operands:
            row += (
                buffer.block is None,
                starts[buffer.block] + buffer.offset + offset,
                step,
                *strides,
            )
        rows.append(row + unused * (4 - len(statement.operands)))
    return rows
