"""The array that users compute with. It records each step, and behaves as NumPy's does."""

import inspect
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar, NoReturn, TypeAlias, Union
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from priory._base.types import Array
from priory._base.validation import as_numbers, first, place
from priory._graph.docstrings import described, entries_of, name_of, numpydoc, signature_of
from priory._graph.errors import UnsupportedError, refuse
from priory._graph.length import FixedLength, Length, Lengths, following, source_of
from priory._graph.methods import Methods
from priory._graph.node import DType, Node, Operation, Shape, checked_size, constant
from priory._graph.numpy_rules import arithmetic, matrices, shapes, subscripts
from priory._graph.ops import elementwise as el
from priory._graph.record import Known, Record, data_changed, walk_records

Operand: TypeAlias = Union["Expression", ArrayLike, Sequence["Operand"]]
Rule: TypeAlias = Callable[..., Node]
Operator: TypeAlias = Callable[["Expression", Operand], "Expression"]

_LARGEST_UNSIGNED = 2**62  # kept as an integer: compared as a float, it is still well within int64
_INT64_LIMIT = 2**63


def _opts_out(other: Any) -> bool:
    """Whether it asks, in NumPy's way, to do an operator itself."""
    return getattr(type(other), "__array_ufunc__", True) is None and not isinstance(other, Node)


def _operator(rule: Rule) -> Operator:
    return lambda a, b: NotImplemented if _opts_out(b) else Expression(rule, (a, _operand(b)))


def _reflected(rule: Rule) -> Operator:
    return lambda a, b: NotImplemented if _opts_out(b) else Expression(rule, (_operand(b), a))


def _unary(rule: Rule) -> Callable[["Expression"], "Expression"]:
    return lambda a: Expression(rule, (a,))


def lifted(
    rule: Rule, summary: str = "", *, name: str | None = None, module: str = __name__
) -> Callable[..., "Expression"]:
    """Return a function of nodes as one of expressions, arrays and numbers.

    It has the rule's parameters, and a docstring that begins with `summary`. A public one is given
    the `name` and the `module` under which users find it.
    """

    def function(*arguments: Any, **options: Any) -> "Expression":
        return apply(rule, *arguments, **options)

    summary = summary or f"Return ``{name_of(rule)}`` as an expression."
    doc = numpydoc(summary, entries_of(rule), "TensorVariable")
    return described(function, name or name_of(rule), module, doc, signature_of(rule))


class Expression(Methods):
    """An array that may depend on a model's variables and data. It never changes.

    Users know it as ``TensorVariable``, and get one from a distribution, from ``pt.as_tensor`` or
    by computing with another. Operators, indexing and most of NumPy's functions work on it. They
    record what is to be computed, and `eval` gives the numbers.

    Parameters
    ----------
    function : callable
        A module-level function that returns a node of the graph.
    arguments : tuple, default ()
        What it is called with. Each expression among them is passed as its node.
    options : dict, optional
        The same, by keyword.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> x = pt.vector("x")
    >>> (2 * x + 1).sum().eval({x: [1, 2, 3]})
    array(15.)
    """

    __pandas_priority__ = 10_000  # so that `column * expression` is left to this class

    is_symbolic = False  # whether it uses an input whose value, and perhaps shape, come later

    def __init__(
        self,
        function: Rule,
        arguments: tuple[Any, ...] = (),
        options: Mapping[str, Any] | None = None,
    ) -> None:
        try:
            Record.__init__(self, function, arguments, options)
        except (ValueError, IndexError, UnsupportedError) as error:
            self._cached = None  # so the error comes again when the node is asked for
            if not (self._has_symbolic_input() or self._may_wait(error)):
                raise
        if self.follows_data and self._has_symbolic_input():
            self.is_symbolic = True

    def _has_symbolic_input(self) -> bool:
        return any(getattr(below, "is_symbolic", False) for below in self.inputs)

    def _may_wait(self, error: Exception) -> bool:
        """Whether it has a use that needs no node."""
        return False

    def substituted(self, new: Callable[[Any], Any]) -> Record:
        """Return the same computation on other inputs, with no name. ``clone_replace`` calls this.

        Parameters
        ----------
        new : callable
            Gives what stands in the place of an input, or of a structure of inputs.

        Returns
        -------
        TensorVariable
        """
        copy = object.__new__(type(self))
        Expression.__init__(copy, self.function, new(self.arguments), new(dict(self.options)))
        return copy

    def _record(self, rule: Rule, /, *arguments: Any, **options: Any) -> "Expression":
        return apply(rule, self, *arguments, **options)

    def _stand_in_node(self) -> Node:
        """Return a node with the right dtype and number of axes, even if lengths are unknown."""
        if not self.is_symbolic:
            return self.node
        from priory._graph.inputs import stand_in_nodes

        return next(stand_in_nodes(self))

    @property
    def shape(self) -> Shape:
        """The lengths. In an expression, those that come from data follow `set_data`."""
        if not self.follows_data:
            return Lengths(map(FixedLength, self.node.shape))
        sources = (Expression(shapes.length, (self, axis)) for axis in range(self.ndim))
        if self.is_symbolic:
            return Lengths(sources)
        return Lengths(map(following, self.node.shape, sources))

    @property
    def size(self) -> int:
        """The number of entries. If it comes from data, it follows `set_data` in an expression."""
        if not self.follows_data:
            return FixedLength(self.node.size)
        source: Any = Expression(shapes.size, (self,))
        size: int = source if self.is_symbolic else following(self.node.size, source)
        return size

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._stand_in_node().shape)

    @property
    def dtype(self) -> DType:
        """One of bool, int64 and float64."""
        return self._stand_in_node().dtype

    @property
    def T(self) -> "Expression":
        """The array with its axes in reverse order."""
        return Expression(shapes.transpose, (self,))

    @property
    def mT(self) -> "Expression":
        """The array with its last two axes swapped, which transposes each matrix of a batch."""
        return Expression(shapes.matrix_transpose, (self,))

    def eval(self, inputs_to_values: Mapping[Any, Any] | None = None, **options: Any) -> Array:
        """Return the value of an expression of data, or one draw of a random one.

        Parameters
        ----------
        inputs_to_values : dict, optional
            A value for each symbolic input, and for any variable that is to be held fixed. A key is
            the expression or its name.
        **options
            Accepted and ignored. They choose one of PyTensor's back ends.

        Returns
        -------
        ndarray
            A new array, of this expression's shape and dtype.

        Examples
        --------
        >>> import priory.pytensor.tensor as pt
        >>> x = pt.scalar("x")
        >>> (x**2).eval({"x": 3})
        array(9.)
        """
        if inputs_to_values or self.is_symbolic:
            from priory._graph.inputs import evaluated

            return evaluated(self, inputs_to_values or {})
        if self.node.is_constant:
            return self.node.value.copy()
        random: Any = next((x for x in walk_records([self]) if x.is_random), None)
        if random is None:
            raise ValueError(f"{self!r} has an input with no value, and so cannot be evaluated")
        draw: Array = random.simulated(self)
        return draw

    def astype(self, dtype: DTypeLike, copy: bool = True) -> "Expression":
        """Convert the entries. A float becomes an integer by rounding towards zero.

        Parameters
        ----------
        dtype : dtype
            Widened to bool, int64 or float64.
        copy : bool, default True
            Accepted and ignored.

        Returns
        -------
        TensorVariable
            Of the same shape.
        """
        return Expression(arithmetic.astype, (self, arithmetic.as_dtype(dtype)))

    def reshape(self, *shape: Any, order: str = "C", ndim: int | None = None) -> "Expression":
        """Return the same entries in another shape.

        Parameters
        ----------
        *shape : int or sequence of int
            The lengths, one by one or together. One may be -1, for whatever is left.
        order : {"C", "F"}, default "C"
            Whether the last index changes fastest, or the first.
        ndim : int, optional
            Accepted and ignored.

        Returns
        -------
        TensorVariable

        Examples
        --------
        >>> import priory.pytensor.tensor as pt
        >>> pt.arange(4).reshape(2, -1).eval()
        array([[0, 1],
               [2, 3]])
        """
        return apply(shapes.reshape, self, shape[0] if len(shape) == 1 else shape, order)

    def transpose(self, *axes: Any) -> "Expression":
        """Put the axes in another order.

        Parameters
        ----------
        *axes : int or sequence of int
            The old axis that each new one is, one by one or together. By default they are reversed.

        Returns
        -------
        TensorVariable
        """
        return apply(shapes.transpose, self, axes[0] if len(axes) == 1 else axes or None)

    def dot(self, other: Operand) -> "Expression":
        """Return the product with a vector or a matrix, as ``pt.dot`` does.

        Parameters
        ----------
        other : tensor_like
            Its only axis, or its last but one, is summed against the last axis of this. A scalar
            just multiplies.

        Returns
        -------
        TensorVariable
            The other axes of this, and then those of `other`.
        """
        return apply(matrices.dot, self, other)

    def set(self, y: Operand, **options: bool) -> "Expression":
        """For ``x[key]``, return a copy of `x` with `y` in that part.

        Parameters
        ----------
        y : tensor_like
            It broadcasts to the part, and is converted to the dtype of `x`.
        **options
            The flags of ``pt.inc_subtensor``.

        Returns
        -------
        TensorVariable
            Of the shape of `x`.

        Examples
        --------
        >>> import priory.pytensor.tensor as pt
        >>> pt.zeros(3)[1:].set([4, 5]).eval()
        array([0., 4., 5.])
        """
        return updated(self, y, **{"set_instead_of_inc": True} | options)

    def inc(self, y: Operand, **options: bool) -> "Expression":
        """For ``x[key]``, return a copy of `x` with `y` added to that part.

        Parameters
        ----------
        y : tensor_like
            It broadcasts to the part. A position that is repeated takes all of its values.
        **options
            The flags of ``pt.inc_subtensor``.

        Returns
        -------
        TensorVariable
            Of the shape and dtype of `x`.

        Examples
        --------
        >>> import priory.pytensor.tensor as pt
        >>> pt.zeros(3)[[0, 0, 2]].inc(1).eval()
        array([2., 0., 1.])
        """
        return updated(self, y, **options)

    __add__, __radd__ = _operator(arithmetic.add), _reflected(arithmetic.add)
    __sub__, __rsub__ = _operator(arithmetic.subtract), _reflected(arithmetic.subtract)
    __mul__, __rmul__ = _operator(arithmetic.multiply), _reflected(arithmetic.multiply)
    __truediv__, __rtruediv__ = _operator(el.divide), _reflected(el.divide)
    __floordiv__ = _operator(arithmetic.floor_divide)
    __rfloordiv__ = _reflected(arithmetic.floor_divide)
    __mod__, __rmod__ = _operator(el.remainder), _reflected(el.remainder)
    __pow__, __rpow__ = _operator(arithmetic.power), _reflected(arithmetic.power)
    __matmul__, __rmatmul__ = _operator(matrices.matmul), _reflected(matrices.matmul)
    __and__, __rand__ = _operator(arithmetic.bitwise_and), _reflected(arithmetic.bitwise_and)
    __or__, __ror__ = _operator(arithmetic.bitwise_or), _reflected(arithmetic.bitwise_or)
    __xor__, __rxor__ = _operator(arithmetic.bitwise_xor), _reflected(arithmetic.bitwise_xor)
    __lt__, __gt__ = _operator(el.less), _reflected(el.less)
    __le__, __ge__ = _operator(el.less_equal), _reflected(el.less_equal)
    __neg__, __pos__ = _unary(el.negative), _unary(arithmetic.identity)
    __abs__, __invert__ = _unary(arithmetic.absolute), _unary(arithmetic.invert)
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> "Expression":  # type: ignore[override]
        return _compared(el.equal, self, other)

    def __ne__(self, other: Any) -> "Expression":  # type: ignore[override]
        return _compared(el.not_equal, self, other)

    def __divmod__(self, other: Operand) -> tuple["Expression", "Expression"]:
        return self // other, self % other

    def __getitem__(self, key: Any) -> "Expression":
        parts = key if isinstance(key, tuple) else (key,)
        return _Part(subscripts.subscript, (self, tuple(map(_index, parts))))

    def __setitem__(self, key: Any, value: Operand) -> NoReturn:
        raise TypeError(f"{self!r} cannot be assigned to; write x = x[key].set(value)")

    def __iter__(self) -> Iterator["Expression"]:
        if not self.ndim:
            raise TypeError(f"{self!r} is a scalar, and cannot be iterated over")
        length = self.type.shape[0] if self.is_symbolic else self.node.shape[0]
        if length is None:
            raise TypeError(f"{self!r} has no length yet, and cannot be iterated over; use scan")
        return (Expression(subscripts.entry, (self, i, length)) for i in range(length))

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError(f"{self!r} is a scalar, and has no length")
        if self.follows_data:
            raise TypeError(f"len() of {self!r} could not follow set_data; use .shape[0]")
        return self.node.shape[0]

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"{self!r} has no value while the model is written, so Python's if, max, float and "
            "math cannot use it; use pm.math.switch and the other functions of pm.math"
        )

    __float__ = __int__ = __bool__

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        """Give an expression for each entry, which is how pandas multiplies by a matrix."""
        entries = np.empty(self.node.size, object)
        for i, entry in enumerate(self.flatten() if self.ndim else [self]):
            entries[i] = entry
        return entries.reshape(self.node.shape)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        from priory._graph.dispatch import call_ufunc

        return call_ufunc(ufunc, method, inputs, options)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, arguments: Any, options: dict[str, Any]
    ) -> Any:
        from priory._graph.dispatch import call_function

        return call_function(function, arguments, options)

    def __repr__(self) -> str:
        return repr(self.name) if self.name else f"an expression of {self.named_inputs()}"

    def __str__(self) -> str:
        return self.name or repr(self)


class _Part(Expression):
    """``x[key]``. With a random mask or slice it has no shape, but can still be set."""

    def _may_wait(self, error: Exception) -> bool:
        return isinstance(error, UnsupportedError) and self.inputs[0]._cached is not None


class _Comparison(Expression):
    """``a == b`` of two expressions. To Python it says whether they are one, for `in`."""

    def _may_wait(self, error: Exception) -> bool:
        return isinstance(error, ValueError)

    def __bool__(self) -> bool:  # type: ignore[override]
        are_one = self.arguments[0] is self.arguments[1]
        return are_one if self.function is el.equal else not are_one


def _compared(rule: Rule, a: Expression, b: Any) -> Any:
    if b is None or isinstance(b, str):
        return NotImplemented
    kind = _Comparison if isinstance(b, Expression) else Expression
    return kind(rule, (a, _operand(b)))


class WithNaN(Expression):
    """Numbers among which is NaN. `refuse_gaps` says where, if it reaches a density."""

    alive: ClassVar[WeakValueDictionary[int, "WithNaN"]] = WeakValueDictionary()

    def __init__(self, held: Node, where: str) -> None:
        super().__init__(arithmetic.identity, (held,))
        self.where = where
        self.alive[id(self)] = self


class Source(Expression):
    """Data that can be replaced. Every expression of them follows.

    Users know it as ``SharedVariable``, and get one from ``pytensor.shared`` or ``pm.Data``.

    Parameters
    ----------
    held : Node
        The constant that holds the first value.
    """

    default_update: Operand | None = None  # what they become after each call of a function

    def __init__(self, held: Node) -> None:
        super().__init__(arithmetic.identity, (held,))
        self.follows_data = True

    def replace(self, held: Node) -> None:
        """Replace the data without any check. Users call `set_value`.

        Parameters
        ----------
        held : Node
            The constant that holds the new value.
        """
        self.arguments = (held,)
        data_changed()

    def get_value(self, borrow: bool = False, return_internal_type: bool = False) -> Array:
        """Return a copy of the data.

        Parameters
        ----------
        borrow, return_internal_type : bool, default False
            Accepted and ignored.

        Returns
        -------
        ndarray
        """
        return self.eval()

    def set_value(self, new_value: ArrayLike, borrow: bool = False) -> None:
        """Replace the data by a copy of others.

        Parameters
        ----------
        new_value : array_like
            It must have as many axes, of any lengths, and the present dtype must hold it exactly.
        borrow : bool, default False
            Accepted and ignored.
        """
        old = self.node
        label = f"the new value of {self.name or 'a shared variable'}"
        new = as_constant(label, as_of_today(new_value), allow_nan=True)
        if new.ndim != old.ndim:
            raise TypeError(f"{label} has shape {new.shape}, and must have {old.ndim} axes")
        converted = el.cast(new, old.dtype)
        if not np.array_equal(converted.value, new.value, equal_nan=True):
            raise TypeError(f"{label} does not fit its dtype, {old.dtype}; start it with floats")
        self.replace(converted)

    def __repr__(self) -> str:
        return repr(self.name) if self.name else f"shared data of shape {self.node.shape}"


def as_constant(name: str, value: Any, allow_nan: bool = False) -> Node:
    """Return the node for a copy of numbers. Booleans and integers stay so."""
    if type(value) is not np.ndarray or value.dtype.kind not in "bi":
        numbers = as_numbers(name, value)
        checked_size(numbers.shape)
        if not allow_nan and np.isnan(numbers).any():
            raise ValueError(f"{name} has NaN{place(first(np.isnan(numbers)), value)}")
        value = np.asarray(value)
        if value.dtype == object:
            value = np.array(value.tolist())
        may_overflow = value.dtype.kind == "u" and numbers.max(initial=0) > _LARGEST_UNSIGNED
        if value.dtype.kind not in "biu" or may_overflow:
            value = numbers
    checked_size(value.shape)
    return constant(value)


def as_of_today(value: Any) -> Any:
    """Return the numbers of an expression of data, and anything else as it is."""
    return value.eval() if isinstance(value, Expression) and value.node.is_constant else value


def holds_expression(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_expression, value))
    return isinstance(value, Expression) or source_of(value) is not None


def _operand(value: Any) -> Record | Node:
    kind = type(value)
    if (kind is float and not math.isnan(value)) or (kind is int and abs(value) < _INT64_LIMIT):
        return constant(value)
    if isinstance(value, Expression | Node):
        return value
    if (source := source_of(value)) is not None:
        return source
    if holds_expression(value):
        return Expression(shapes.stack, (tuple(map(_operand, value)),))
    if getattr(value, "dtype", None) == np.dtype(object) or hasattr(value, "columns"):
        entries = np.asarray(value)
        if entries.dtype == object and holds_expression(listed := list(entries.flat)):
            return as_expression(listed).reshape(entries.shape)
    held = as_constant("an array in the model", value, allow_nan=True)
    if held.dtype.kind == "f" and (is_nan := np.isnan(held.value)).any():
        return WithNaN(held, place(first(is_nan), value))
    return held


def as_expression(value: Operand | Node) -> Expression:
    """Return numbers, or nested lists of numbers and expressions, as one expression."""
    operand = _operand(value)
    if isinstance(operand, Expression):
        return operand
    return Expression(arithmetic.identity, (operand,))


def updated(
    part: Expression,
    values: Operand,
    inplace: bool = False,
    set_instead_of_inc: bool = False,
    tolerate_inplace_aliasing: bool = False,
    ignore_duplicates: bool = False,
) -> Expression:
    """For a `part` that is ``x[key]``, return a copy of `x` with `values` added or put there."""
    from priory._graph.numpy_rules import updates

    rule = getattr(part, "function", None)
    if rule is subscripts.subscript:
        whole, key = part.arguments
    elif rule is subscripts.entry:
        whole, key = part.arguments[0], part.arguments[1:2]
    elif hasattr(part, "taken_from"):
        return updated(
            as_expression(part.taken_from[0])[part.taken_from[1]],
            values,
            set_instead_of_inc=set_instead_of_inc,
            ignore_duplicates=ignore_duplicates,
        )
    else:
        raise TypeError(
            f"only a part of a tensor, such as x[0], can be set or added to, not {part!r}; for a "
            "NumPy array write pt.as_tensor(x)[0]"
        )
    key = tuple(map(_with_operands_as_ends, key))
    arguments = (whole, key, _operand(values), not set_instead_of_inc, ignore_duplicates)
    return Expression(updates.updated, arguments)


def _with_operands_as_ends(part: Any) -> Any:
    """A slice that is updated may have random ends, so they are passed as nodes."""
    if not isinstance(part, slice):
        return part
    ends = (part.start, part.stop, part.step)
    return slice(*(end.record if type(end) is Known else end for end in ends))


def _operands(values: Any) -> tuple[Record | Node, ...]:
    return tuple(map(_operand, values))


def _optional_operand(value: Any) -> Record | Node | None:
    return None if value is None else _operand(value)


def setting(value: Any) -> Any:
    """Return a copy of an argument that is no operand, with what follows data marked."""
    if (source := source_of(value)) is not None:
        return Known(source)
    if isinstance(value, Expression):
        return Known(value)
    if isinstance(value, list | tuple):
        return tuple(map(setting, value))
    if type(value) is FixedLength:
        return int(value)
    if isinstance(value, slice):
        return slice(*setting((value.start, value.stop, value.step)))
    if hasattr(value, "__array__") and not isinstance(value, np.generic | type):
        return np.array(value)
    return value


def _index(part: Any) -> Any:
    if part is None or part is Ellipsis or type(part) is int:
        return part
    if isinstance(part, slice) or (isinstance(part, Length) and isinstance(part, int)):
        return setting(part)
    return operator.index(part) if isinstance(part, np.integer | FixedLength) else _operand(part)


_CONVERSIONS: dict[Any, Callable[[Any], Any]] = {
    Node: _operand,
    Node | None: _optional_operand,
    Sequence[Node]: _operands,
}


@cache
def _conversions(rule: Rule) -> dict[str, Callable[[Any], Any]]:
    """Return what each parameter is passed through, which its annotation decides."""
    parameters = inspect.signature(rule).parameters
    return {name: _CONVERSIONS.get(p.annotation, setting) for name, p in parameters.items()}


def apply(rule: Rule, /, *arguments: Any, **options: Any) -> Expression:
    """Record a call of a module-level function of nodes, or of an elementwise operation."""
    if isinstance(rule, Operation):
        refuse(rule.name, options)
        return Expression(rule, _operands(arguments))
    conversions = _conversions(rule)
    if len(arguments) > len(conversions):
        raise UnsupportedError(f"{rule.__name__} with {len(arguments)} arguments")
    refuse(rule.__name__, [k for k in options if k not in conversions and options[k] is not None])
    return Expression(
        rule,
        tuple(convert(x) for convert, x in zip(conversions.values(), arguments, strict=False)),
        {key: conversions[key](x) for key, x in options.items() if key in conversions},
    )
