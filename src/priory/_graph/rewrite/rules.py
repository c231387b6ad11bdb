"""Applies small rules to a whole graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from priory._graph.node import Node, Operation
from priory._graph.ops.elementwise import cast
from priory._graph.ops.movement import broadcast
from priory._graph.ops.scan import SCAN

# A rule returns another way to compute a node, which may broadcast to it; or else None.
Rule: TypeAlias = Callable[[Node], Node | None]
Rules: TypeAlias = dict[Operation, list[Rule]]


def rule_for(rules: Rules, *operations: Operation) -> Callable[[Rule], Rule]:
    """Return a decorator that files a rule under the operations that it looks at."""

    def register(rule: Rule) -> Rule:
        for operation in operations:
            rules.setdefault(operation, []).append(rule)
        return rule

    return register


def merged(*tables: Mapping[Operation, Sequence[Rule]]) -> Rules:
    rules: Rules = {}
    for table in tables:
        for operation, own in table.items():
            rules.setdefault(operation, []).extend(own)
    return rules


def with_body(node: Node, change: Callable[[Sequence[Node]], Sequence[Node]]) -> Node:
    """Return a scan whose step has been changed, and any other node as it is."""
    if node.op is not SCAN:
        return node
    return SCAN.make(node.inputs, tuple(change(node.params[0])), *node.params[1:])


class Rewriter:
    """Rewrites from the leaves up, and rewrites each result again, until no rule applies."""

    def __init__(self, rules: Rules, keeps_dtypes: bool = True) -> None:
        self.rules = rules
        self.keeps_dtypes = keeps_dtypes
        self.done: dict[Node, Node] = {}

    def __call__(self, roots: Sequence[Node]) -> list[Node]:
        """This does not recurse, since a rule may follow a long chain down, a link at a time."""
        done = self.done
        stack = list(reversed(roots))
        successors: dict[Node, Node] = {}
        while stack:
            node = stack[-1]
            if node in done:
                stack.pop()
            elif node in successors:  # whose own rewriting is over, or has led back here
                done[node] = done.get(successors.pop(node), node)
            elif waiting := [below for below in node.inputs if below not in done]:
                stack += reversed(waiting)
            else:
                new = node.with_inputs([done[below] for below in node.inputs])
                if new is node:
                    new = self._by_rule(with_body(node, self))
                if new is node:
                    done[node] = node
                else:
                    successors[node] = new
                    stack.append(new)
        return [done[root] for root in roots]

    def _by_rule(self, node: Node) -> Node:
        for rule in self.rules.get(node.op, ()):
            if (new := rule(node)) is not None and new is not node:
                return broadcast(cast(new, node.dtype) if self.keeps_dtypes else new, node.shape)
        return node
