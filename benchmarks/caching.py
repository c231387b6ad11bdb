"""Results kept on disk by name. Delete an entry, or the folder, after changing what makes it."""

import os
import pickle
from pathlib import Path


def cached(folder, key, compute):
    """Return `compute()`, or what it returned before under `key`. With no folder, keep nothing."""
    if folder is None:
        return compute()
    path = Path(folder, f"{key}.pickle")
    if path.exists():
        return pickle.loads(path.read_bytes())
    result = compute()
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(f".{os.getpid()}")  # so that no reader sees half a file
    unfinished.write_bytes(pickle.dumps(result))
    unfinished.replace(path)
    return result
