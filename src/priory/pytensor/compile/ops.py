"""Python functions as operations. They can be imported, and not used."""

from priory.pytensor._recording import NO_CUSTOM_OPS, refused

as_op = refused("a custom PyTensor Op (as_op)", NO_CUSTOM_OPS)
wrap_py = refused("a custom PyTensor Op (wrap_py)", NO_CUSTOM_OPS)
wrap_jax = refused("a custom PyTensor Op (wrap_jax)", NO_CUSTOM_OPS)
