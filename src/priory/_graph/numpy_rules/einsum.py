"""Einstein's summation, as batched matrix products from left to right."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from priory._graph.node import BOOL, Node
from priory._graph.numpy_rules import aggregates, matrices
from priory._graph.ops.elementwise import cast
from priory._graph.ops.movement import arrange, broadcast, reshape


class _Term(NamedTuple):
    node: Node
    labels: list[str]  # a letter for each axis, or a number for one of an ellipsis

    def ordered(self, labels: Sequence[str]) -> Node:
        return arrange(self.node, [self.labels.index(label) for label in labels])

    def summed_to(self, wanted: Collection[str]) -> "_Term":
        axes = [axis for axis, label in enumerate(self.labels) if label not in wanted]
        if not axes:
            return self
        return _Term(aggregates.sum(self.node, axes), [k for k in self.labels if k in wanted])


def _labels(text: str, ndim: int) -> list[str]:
    """The axes of an ellipsis are numbered from its end, which is how they broadcast."""
    before, dots, after = text.partition("...")
    spare = ndim - len(before + after)
    if spare < 0 or (spare and not dots) or not all(map(str.isalpha, before + after)):
        raise ValueError(f"the subscripts {text!r} do not suit an array of {ndim} axes")
    return [*before, *map(str, reversed(range(spare))), *after]


def _without_repeats(term: _Term) -> _Term:
    node, labels = term
    for label, count in Counter(labels).items():
        for _ in range(count - 1):
            first, second = [axis for axis, other in enumerate(labels) if other == label][:2]
            if node.shape[first] != node.shape[second]:
                raise ValueError(f"the axes {label!r} of shape {term.node.shape} differ in length")
            node = matrices.diagonal(node, 0, first, second)
            labels = [k for axis, k in enumerate(labels) if axis not in (first, second)] + [label]
    return _Term(node, labels)


def _product(a: _Term, b: _Term, wanted: Collection[str], lengths: dict[str, int]) -> _Term:
    a, b = a.summed_to({*wanted, *b.labels}), b.summed_to({*wanted, *a.labels})
    batch = [label for label in a.labels if label in b.labels and label in wanted]
    inner = [label for label in a.labels if label not in wanted]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]

    def as_matrices(term: _Term, *groups: list[str]) -> Node:
        sizes = [math.prod(lengths[label] for label in group) for group in groups]
        ordered = term.ordered([*batch, *groups[0], *groups[1]])
        return reshape(ordered, [*ordered.shape[: len(batch)], *sizes])

    left, right = as_matrices(a, rows, inner), as_matrices(b, inner, columns)
    product = matrices.matmul(left, right) if inner else left * right
    labels = batch + rows + columns
    return _Term(reshape(product, [lengths[label] for label in labels]), labels)


def einsum(subscripts: str, operands: Sequence[Node]) -> Node:
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    texts = inputs.split(",")
    if len(texts) != len(operands):
        raise ValueError(f"the subscripts {subscripts!r} do not suit {len(operands)} arrays")
    terms = [_Term(x, _labels(text, x.ndim)) for x, text in zip(operands, texts, strict=True)]
    counts = Counter(label for term in terms for label in term.labels)
    if not arrow:
        output = "..." + "".join(sorted(k for k in counts if k.isalpha() and counts[k] == 1))
    result = _labels(output, len(output.replace("...", "")) + sum(map(str.isdigit, counts)))
    if len(set(result)) != len(result) or not counts.keys() >= set(result):
        raise ValueError(f"the result of {subscripts!r} must name each input's axis at most once")

    terms = list(map(_without_repeats, terms))
    lengths: dict[str, int] = {}
    for term in terms:
        for label, length in zip(term.labels, term.node.shape, strict=True):
            if lengths.setdefault(label, length) == 1:
                lengths[label] = length
    terms = [_Term(broadcast(x, [lengths[k] for k in labels]), labels) for x, labels in terms]

    total = terms[0]
    for done, term in enumerate(terms[1:], 2):
        wanted = {*result, *(label for later in terms[done:] for label in later.labels)}
        total = _product(total, term, wanted, lengths)
    node = total.summed_to(result).ordered(result)
    return cast(node, BOOL) if all(x.dtype == BOOL for x in operands) else node
