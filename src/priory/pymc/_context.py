"""Which models are open: those whose `with` block, or whose constructor, is running."""

from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from priory._graph.length import is_writing_model

if TYPE_CHECKING:
    from priory.pymc._model import Model

_open: ContextVar[tuple["Model", ...]] = ContextVar("models", default=())


def open_models() -> tuple["Model", ...]:
    """Return the open models, the innermost last."""
    return _open.get()


def set_open_models(models: tuple["Model", ...]) -> None:
    _open.set(models)
    is_writing_model.set(bool(models))


def current_model(model: "Model | None", needed_by: str) -> "Model":
    if model is None and not _open.get():
        raise TypeError(
            f"No model on context stack: {needed_by} is outside a model; put it inside "
            "`with pm.Model():`"
        )
    return _open.get()[-1] if model is None else model


def modelcontext(model: "Model | None" = None) -> "Model":
    """Return `model`, or if that is None the model whose `with` block is running.

    Parameters
    ----------
    model : Model, optional

    Returns
    -------
    Model

    Raises
    ------
    TypeError
        If no model is given and none is open.
    """
    return current_model(model, "this call")


class OpenWhileBuilt(type):
    """Runs ``__init__`` inside the model, so that a subclass can declare variables there."""

    def __call__(cls, *args: Any, **options: Any) -> Any:
        kind: Any = cls
        model = kind.__new__(kind, *args, **options)
        with model:
            model.__init__(*args, **options)
        return model
