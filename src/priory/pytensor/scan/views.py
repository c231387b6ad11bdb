"""The common kinds of `scan`. Each takes its other arguments, and returns updates as it does."""

from collections.abc import Callable
from typing import Any

from priory.pytensor.scan.basic import scan

Step = Callable[..., Any]


def map(
    fn: Step,
    sequences: Any,
    non_sequences: Any = None,
    truncate_gradient: int = -1,
    go_backwards: bool = False,
    mode: Any = None,
    name: str | None = None,
    return_updates: bool = True,
) -> Any:
    """Apply `fn` to each entry of the sequences.

    Parameters
    ----------
    fn : callable
        It takes an entry of each sequence, and then the `non_sequences`.
    sequences : tensor_like, dict or list of them
        Each is stepped along its first axis, as in `scan`.
    non_sequences : tensor_like or list of them, optional
        Passed whole to every step.
    truncate_gradient : int, default -1
        Any other value is refused.
    go_backwards : bool, default False
        Whether to take the sequences from their ends.
    mode, name : optional
        Accepted and ignored.
    return_updates : bool, default True
        Whether to return `updates` too.

    Returns
    -------
    outputs : TensorVariable or list of them
        Each with a first axis for the entries.
    updates : dict
        Always empty.

    Examples
    --------
    >>> from priory import pytensor
    >>> import priory.pytensor.tensor as pt
    >>> pytensor.map(pt.sum, pt.ones((2, 3)), return_updates=False).eval()
    array([3., 3.])
    """
    return scan(
        fn,
        sequences,
        None,
        non_sequences,
        None,
        truncate_gradient,
        go_backwards,
        return_updates=return_updates,
    )


def reduce(
    fn: Step,
    sequences: Any,
    outputs_info: Any,
    non_sequences: Any = None,
    go_backwards: bool = False,
    mode: Any = None,
    name: str | None = None,
    return_updates: bool = True,
) -> Any:
    """Run a loop, and return the outputs of its last step alone.

    Parameters
    ----------
    fn : callable
        The step. It takes an entry of each sequence, the carried outputs so far and the
        `non_sequences`, and returns the next outputs.
    sequences : tensor_like, dict or list of them
        Each is stepped along its first axis, as in `scan`.
    outputs_info : tensor_like, dict, None or list of them
        Each output's initial value, as in `scan`.
    non_sequences : tensor_like or list of them, optional
        Passed whole to every step.
    go_backwards : bool, default False
        Whether to take the sequences from their ends.
    mode, name : optional
        Accepted and ignored.
    return_updates : bool, default True
        Whether to return `updates` too.

    Returns
    -------
    outputs : TensorVariable or list of them
    updates : dict
        Always empty.

    Examples
    --------
    >>> from priory import pytensor
    >>> import priory.pytensor.tensor as pt
    >>> pytensor.reduce(pt.add, pt.arange(4), 0, return_updates=False).eval()
    array(6)
    """
    outputs, updates = scan(fn, sequences, outputs_info, non_sequences, go_backwards=go_backwards)
    last = [x[-1] for x in outputs] if isinstance(outputs, list) else outputs[-1]
    return (last, updates) if return_updates else last


def foldl(
    fn: Step,
    sequences: Any,
    outputs_info: Any,
    non_sequences: Any = None,
    mode: Any = None,
    name: str | None = None,
    return_updates: bool = True,
) -> Any:
    """`reduce`, from the first entry to the last.

    Parameters
    ----------
    fn : callable
        The step. It takes an entry of each sequence, the carried outputs so far and the
        `non_sequences`, and returns the next outputs.
    sequences : tensor_like, dict or list of them
        Each is stepped along its first axis, as in `scan`.
    outputs_info : tensor_like, dict, None or list of them
        Each output's initial value, as in `scan`.
    non_sequences : tensor_like or list of them, optional
        Passed whole to every step.
    mode, name : optional
        Accepted and ignored.
    return_updates : bool, default True
        Whether to return `updates` too.

    Returns
    -------
    outputs : TensorVariable or list of them
        Those of the last step.
    updates : dict
        Always empty.
    """
    return reduce(fn, sequences, outputs_info, non_sequences, False, mode, name, return_updates)


def foldr(
    fn: Step,
    sequences: Any,
    outputs_info: Any,
    non_sequences: Any = None,
    mode: Any = None,
    name: str | None = None,
    return_updates: bool = True,
) -> Any:
    """`reduce`, from the last entry to the first.

    Parameters
    ----------
    fn : callable
        The step. It takes an entry of each sequence, the carried outputs so far and the
        `non_sequences`, and returns the next outputs.
    sequences : tensor_like, dict or list of them
        Each is stepped along its first axis, as in `scan`.
    outputs_info : tensor_like, dict, None or list of them
        Each output's initial value, as in `scan`.
    non_sequences : tensor_like or list of them, optional
        Passed whole to every step.
    mode, name : optional
        Accepted and ignored.
    return_updates : bool, default True
        Whether to return `updates` too.

    Returns
    -------
    outputs : TensorVariable or list of them
        Those of the last step, which takes the first entry.
    updates : dict
        Always empty.
    """
    return reduce(fn, sequences, outputs_info, non_sequences, True, mode, name, return_updates)
