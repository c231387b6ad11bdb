"""NumPy's functions, on nodes, with NumPy's arguments and its rules for shapes and dtypes.

A parameter whose annotation has `Node` in it is an operand; `array.apply` passes any other as plain
numbers. Where NumPy refuses a dtype and the meaning is plain, as in the negative of a boolean,
these give that meaning.
"""
