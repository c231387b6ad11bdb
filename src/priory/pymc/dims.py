"""Variables that broadcast by the names of their dimensions are left out."""

from priory.pytensor._recording import missing_from as _missing_from

__all__: list[str] = []
__getattr__ = _missing_from(__name__, "use pm's own distributions with dims=, and line up the axes")
