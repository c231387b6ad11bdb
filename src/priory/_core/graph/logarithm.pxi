# log and log1p.
#
# Needs bits.pxi.

from libc cimport math as libm

from priory._core.simd cimport if_equal, if_less, positive_log, splat, vec, vlog


cdef inline vec reduced_log1p(vec r) noexcept nogil:
    """log(1 + r) for |r| <= 1 / 30."""
    # Fit of (log(1 + r) - r) / r^2 on [-1/30, 1/30], error 2e-15.
    return r + r * r * polynomial(
        r,
        -0.49999999999999883, 0.33333333333333226, -0.25000000003435613, 0.20000000003123375,
        -0.16666651208815636, 0.1428570023276194, -0.12522250546281202, 0.11131339276925563
    )


cdef inline vec log_by_table(vec x) noexcept nogil:
    """With x = 2^k m and c near 1 / m, log(x) = k log(2) - log(c) + log(1 + (c m - 1))."""
    cdef vec m = mantissa_of(x)
    cdef vec k = exponent_of(x) - exponent_of(m)
    cdef vec shifted = m * splat(20) + splat(INTEGER_SHIFT - 15)
    # c = 20 / j for j from 15 to 30, and -log(c) for c as rounded.
    cdef vec c = look_up(
        shifted,
        1.3333333333333333, 1.25, 1.1764705882352942, 1.1111111111111112, 1.0526315789473684, 1.0,
        0.9523809523809523, 0.9090909090909091, 0.8695652173913043, 0.8333333333333334, 0.8,
        0.7692307692307693, 0.7407407407407407, 0.7142857142857143, 0.6896551724137931,
        0.6666666666666666
    )
    cdef vec minus_log_c = look_up(
        shifted,
        -0.28768207245178085, -0.22314355131420976, -0.16251892949777494, -0.10536051565782635,
        -0.05129329438755048, 0.0, 0.048790164169432056, 0.0953101798043249, 0.13976194237515874,
        0.1823215567939546, 0.2231435513142097, 0.262364264467491, 0.30010459245033816,
        0.3364722366212129, 0.37156355643248296, 0.40546510810816444
    )
    return k * splat(libm.M_LN2) + minus_log_c + reduced_log1p(c * m - splat(1))


cdef inline vec full_log(vec x) noexcept nogil:
    if HAS_TABLES:
        return log_by_table(x)
    # Above 2^-100, and for finite x, vlog is positive_log and some checks that change nothing.
    if any_less(if_less(x, splat(libm.INFINITY), x, splat(0)), splat(1e-30)):
        return vlog(x)
    return positive_log(x)


cdef inline vec unit_log1p_by_table(vec x) noexcept nogil:
    """With c near 1 / (1 + x), log(1 + x) = -log(c) + log(1 + (c x + c - 1))."""
    cdef vec shifted = x * splat(15) + splat(INTEGER_SHIFT)
    # c = 15 / j for j from 15 to 30, and -log(c) for c as rounded.
    cdef vec c = look_up(
        shifted,
        1.0, 0.9375, 0.8823529411764706, 0.8333333333333334, 0.7894736842105263, 0.75,
        0.7142857142857143, 0.6818181818181818, 0.6521739130434783, 0.625, 0.6, 0.5769230769230769,
        0.5555555555555556, 0.5357142857142857, 0.5172413793103449, 0.5
    )
    cdef vec minus_log_c = look_up(
        shifted,
        0.0, 0.06453852113757118, 0.12516314295400605, 0.1823215567939546, 0.2363887780642304,
        0.2876820724517809, 0.3364722366212129, 0.38299225225610584, 0.4274440148269396,
        0.4700036292457356, 0.5108256237659907, 0.5500463369192721, 0.587786664902119,
        0.6241543090729939, 0.6592456288842639, 0.6931471805599453
    )
    return minus_log_c + reduced_log1p(c * x + (c - splat(1)))


cdef inline vec unit_log1p_by_series(vec x) noexcept nogil:
    """2 atanh(z) for z = x / (2 + x). Its first term, 2 z, is x - x z, which rounds less."""
    cdef vec z = x / (splat(2) + x)
    cdef vec s = z * z
    # Fit of (2 atanh(z) - 2 z) / z^3 for s = z^2 in [0, 1/9], error 1e-16.
    cdef vec series = polynomial(
        s,
        0.6666666666666666, 0.40000000000014585, 0.2857142856710876, 0.22222222717427864,
        0.18181789436132859, 0.15385570064958623, 0.13314144209654935, 0.12001072809590713,
        0.08800738486144674, 0.1616404561194353
    )
    return x - z * (x - s * series)


cdef inline vec unit_log1p(vec x) noexcept nogil:
    """log(1 + x) for x in [0, 1], or NaN."""
    if HAS_TABLES:
        return unit_log1p_by_table(x)
    return unit_log1p_by_series(x)


cdef inline vec log1p_correction(vec x) noexcept nogil:
    """What log(u) lacks of log(1 + x), where u is 1 + x as rounded.

    That is (1 + x - u) / u. It matters only near u = 1, where 2 - u can stand for 1 / u.
    """
    cdef vec u = splat(1) + x
    return if_less(x, splat(1), (x - (u - splat(1))) * (splat(2) - u), splat(0))


cdef vec vlog1p(vec x) noexcept nogil:
    cdef vec value = full_log(splat(1) + x) + log1p_correction(x)
    return if_equal(x, splat(0), x, value)  # keeps the sign of a zero
