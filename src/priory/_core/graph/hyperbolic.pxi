# The hyperbolic functions and their inverses; tanh is in simd.h. sinh and cosh are finite a little
# further than exp is, so far out they are exp(x / 2)^2 / 2.
#
# Needs exponential.pxi, logarithm.pxi and power.pxi.

from libc cimport math as libm

from priory._core.simd cimport if_less, splat, times_sign, vabs, vec


cdef vec vsinh(vec x) noexcept nogil:
    cdef vec size = vabs(x), half = splat(0.5), large = splat(NEAR_EXP_LIMITS)
    cdef vec e = vexpm1(if_less(size, large, size, half * size))
    return times_sign(if_less(size, large, half * (e + e / (e + splat(1))), half * e * e), x)


cdef vec vcosh(vec x) noexcept nogil:
    cdef vec size = vabs(x), half = splat(0.5), large = splat(NEAR_EXP_LIMITS)
    cdef vec e = full_exp(if_less(size, large, size, half * size))
    return if_less(size, large, half * e + half / e, half * e * e)


cdef inline vec inverse_hyperbolic(vec x, vec excess) noexcept nogil:
    """log(1 + excess), or log(2 x) where x is so large that `excess` may have overflowed."""
    cdef vec large = splat(1e20)
    cdef vec value = vlog1p(if_less(large, x, x, excess))
    return if_less(large, x, value + splat(libm.M_LN2), value)


cdef vec varcsinh(vec x) noexcept nogil:
    """log(x + sqrt(x^2 + 1)), in a form that is also accurate near 0."""
    cdef vec size = vabs(x), one = splat(1), square = x * x
    return times_sign(inverse_hyperbolic(size, size + square / (one + vsqrt(one + square))), x)


cdef vec varccosh(vec x) noexcept nogil:
    """log(x + sqrt(x^2 - 1)), in a form that is also accurate near 1."""
    cdef vec one = splat(1), above = x - one
    cdef vec value = inverse_hyperbolic(x, above + vsqrt(above * (x + one)))
    return if_less(x, one, splat(libm.NAN), value)


cdef vec varctanh(vec x) noexcept nogil:
    """log((1 + x) / (1 - x)) / 2, in a form that is also accurate near 0."""
    cdef vec size = vabs(x)
    return times_sign(splat(0.5) * vlog1p((size + size) / (splat(1) - size)), x)
