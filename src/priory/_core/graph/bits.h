/* What the special functions need and Cython cannot say on vectors. Needs REAL_BITS=64. */
#ifndef PRIORY_BITS_H
#define PRIORY_BITS_H

#include "simd.h"

/* Adding this to a number below 2^51 rounds it to an integer, which it leaves in the low bits of
 * the sum. Such a sum is called `shifted` below. */
#define INTEGER_SHIFT 0x1.8p52

/* polynomial(x, c0, c1, c2, ...) is c0 + c1 x + c2 x^2 + ..., with at least two coefficients. The
 * even and the odd terms are summed apart, so that the CPU can work on them side by side. */
#define polynomial(x, ...) \
    sum_powers(x, (const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

INLINE vec sum_powers(vec x, const double *coefficients, int count) {
    vec square = x * x, sums[2];
    sums[(count - 1) % 2] = splat(coefficients[count - 1]);
    sums[(count - 2) % 2] = splat(coefficients[count - 2]);
#pragma GCC unroll 32
    for (int i = count - 3; i >= 0; i--) sums[i % 2] = sums[i % 2] * square + coefficients[i];
    return sums[0] + x * sums[1];
}

/* Whether a < b in any lane. */
INLINE int any_less(vec a, vec b) {
#if defined(__AVX512F__)
    return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ) != 0;
#elif defined(__x86_64__)
    return X86(movemask)((vec)(a < b)) != 0;
#else
    words less = (words)(a < b);
    return (less[0] | less[1]) != 0;
#endif
}

/* `yes` where the integer in `shifted` is odd, and `no` elsewhere. */
INLINE vec if_odd(vec shifted, vec yes, vec no) { return blend(-((words)shifted & 1), yes, no); }

/* -x where the integer in `shifted` is 2 or 3 modulo 4, and x elsewhere. */
INLINE vec negate_if_second_bit(vec shifted, vec x) {
    return times_sign(x, (vec)((words)shifted << 62));
}

/* 2^k for the integer k in `shifted`, from -1022 to 1023. */
INLINE vec power_of_two(vec shifted) {
    return (vec)(((words)shifted << MANTISSA_BITS) + (words)splat(1));
}

/* Returns the m in x = 2^k m, sqrt(1/2) <= m < sqrt(2), and sets k. For positive, finite x. */
INLINE vec split_mantissa(vec x, vec *k) {
    const vec smallest_normal = splat(0x1p-1022), one = splat(1), shift = splat(INTEGER_SHIFT);
    words bits = (words)(x * if_less(x, smallest_normal, splat(0x1p52), one));
    words biased = (bits + ((words)one - (words)splat(0.7071067811865476))) >> MANTISSA_BITS;
    vec bias = if_less(x, smallest_normal, shift + (EXPONENT_BIAS + 52), shift + EXPONENT_BIAS);
    *k = (vec)(biased | (words)shift) - bias;
    return (vec)(bits + (words)one - (biased << MANTISSA_BITS));
}

/* Returns a * b as rounded, and sets `error` to what the rounding lost. */
INLINE vec exact_product(vec a, vec b, vec *error) {
    vec product = a * b;
    /* The empty assembly keeps the compiler from fusing the product into a caller's sum. */
#if defined(__x86_64__) && defined(__FMA__)
    __asm__("" : "+v"(product));
    *error = X86(fmsub)(a, b, product);
#elif defined(__x86_64__)
    /* Dekker's product: halves of 26 bits multiply without rounding. */
    vec a_scaled = a * (0x1p27 + 1), a_high = a_scaled - (a_scaled - a), a_low = a - a_high;
    vec b_scaled = b * (0x1p27 + 1), b_high = b_scaled - (b_scaled - b), b_low = b - b_high;
    *error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
#else
    __asm__("" : "+m"(product));
    *error = (vec){fma(a[0], b[0], -product[0]), fma(a[1], b[1], -product[1])};
#endif
    return product;
}

INLINE vec square_root(vec x) {
#if defined(__x86_64__)
    return X86(sqrt)(x);
#else
    return (vec){sqrt(x[0]), sqrt(x[1])};
#endif
}

/* The nearest integer; a tie goes to the even one. */
INLINE vec nearest_integer(vec x) {
#if defined(__AVX512F__)
    return _mm512_roundscale_pd(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif defined(__AVX2__)
    return _mm256_round_pd(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#else
    const vec whole = splat(0x1p52); /* from here on, every double is an integer */
    return if_less(vabs(x), whole, times_sign(vabs(x) + whole - whole, x), x);
#endif
}

/* A scalar function, applied lane by lane. Not inlined, to keep its callers small. */
static __attribute__((noinline, unused)) vec each_lane(double (*function)(double), vec x) {
    for (int i = 0; i < LANES; i++) x[i] = function(x[i]);
    return x;
}

static __attribute__((noinline, unused)) vec each_lane_pair(
    double (*function)(double, double), vec x, vec y
) {
    for (int i = 0; i < LANES; i++) x[i] = function(x[i], y[i]);
    return x;
}

/* AVX-512 looks up a table of 16 numbers, and takes a number apart or scales it, in one instruction
 * each. The other builds compile the branches that use these, and never take them.
 *
 * look_up(shifted, t0, ..., t15)  the entry that the integer in `shifted` names, modulo 16
 * scale_by_floor(x, k)            x 2^floor(k)
 * exponent_of(x)                  floor(log2 |x|), which is infinite at 0 and at infinity
 * mantissa_of(x)                  x over the power of two that puts it in [0.75, 1.5); 1 at 0 and
 *                                 at infinity, and NaN below 0 */
#if defined(__AVX512F__)
#define HAS_TABLES 1
#define look_up(shifted, ...) table_entry(shifted, (const double[16]){__VA_ARGS__})
INLINE vec table_entry(vec shifted, const double *t) {
    vec first = {t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7]};
    vec second = {t[8], t[9], t[10], t[11], t[12], t[13], t[14], t[15]};
    return _mm512_permutex2var_pd(first, (__m512i)shifted, second);
}
INLINE vec scale_by_floor(vec x, vec k) { return _mm512_scalef_pd(x, k); }
INLINE vec exponent_of(vec x) { return _mm512_getexp_pd(x); }
INLINE vec mantissa_of(vec x) {
    return _mm512_getmant_pd(x, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_nan | _MM_MANT_SIGN_zero);
}
#else
#define HAS_TABLES 0
#define look_up(shifted, ...) ((shifted) * NAN)
#define scale_by_floor(x, k) ((x) * NAN)
#define exponent_of(x) ((x) * NAN)
#define mantissa_of(x) ((x) * NAN)
#endif

#endif
