"""The target contract in C terms, and the ``nogil`` loops on both sides of it."""
