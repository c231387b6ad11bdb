"""What `priory.pymc` offers for expressions."""

from priory.pymc.math import (
    expand_packed_triangular,
    invlogit,
    invprobit,
    logaddexp,
    logit,
    logsumexp,
    probit,
)
from priory.pymc.pytensorf import (
    CallableTensor,
    compile,
    compile_pymc,
    cont_inputs,
    convert_data,
    convert_observed_data,
    floatX,
    gradient,
    hessian,
    hessian_diag,
    inputvars,
    intX,
    jacobian,
)

__all__ = [
    "CallableTensor", "compile", "compile_pymc", "cont_inputs", "convert_data",
    "convert_observed_data", "expand_packed_triangular", "floatX", "gradient", "hessian",
    "hessian_diag", "inputvars", "intX", "invlogit", "invprobit", "jacobian", "logaddexp", "logit",
    "logsumexp", "probit",
]  # fmt: skip
