/* `real`, a vector of them as wide as this build's registers, and the few operations on it that
 * C has no operator for. Build with -DREAL_BITS=32 or 64. */
#ifndef PRIORY_SIMD_H
#define PRIORY_SIMD_H

#include <math.h>
#include <stdint.h>
#if defined(__x86_64__)
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define X86_WIDTH(operation) _mm512_##operation
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86_WIDTH(operation) _mm256_##operation
#else
#define VECTOR_BYTES 16
#define X86_WIDTH(operation) _mm_##operation
#endif

/* The blocks of a matrix product are sized by this. AVX-512 and NEON have twice as many. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

#if REAL_BITS == 64
typedef double real;
typedef uint64_t word;
#define X86(operation) X86_WIDTH(operation##_pd)
#define MANTISSA_BITS 52
#define EXPONENT_BIAS 1023
#define EXP_LOWEST -708.0
#define EXP_HIGHEST 709.0
/* log(2) in two parts; the first has so few bits that its product with an exponent is exact. */
#define LN2_HIGH 0x1.62e42ffp-1
#define LN2_LOW -0x1.718432a1b0e26p-35
#else
typedef float real;
typedef uint32_t word;
#define X86(operation) X86_WIDTH(operation##_ps)
#define MANTISSA_BITS 23
#define EXPONENT_BIAS 127
/* Well above underflow, so that products of the result are not subnormal, which is slow. */
#define EXP_LOWEST -60.0
#define EXP_HIGHEST 88.0
#define LN2_HIGH 0x1.62e4p-1
#define LN2_LOW 0x1.7f7d1cf79abcap-20
#endif

#define LANES (VECTOR_BYTES * 8 / REAL_BITS)
#define INLINE static inline __attribute__((always_inline))
#define LOG2_E 1.4426950408889634

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef word words __attribute__((vector_size(VECTOR_BYTES)));

INLINE vec splat(real x) { return x - (vec){0}; }
INLINE vec blend(words mask, vec yes, vec no) {
    return (vec)((mask & (words)yes) | (~mask & (words)no));
}
INLINE vec if_less(vec a, vec b, vec yes, vec no) { return blend((words)(a < b), yes, no); }
INLINE vec if_equal(vec a, vec b, vec yes, vec no) { return blend((words)(a == b), yes, no); }
INLINE vec vabs(vec x) { return (vec)((words)x & ~(words)splat(-0.0)); }
INLINE vec times_sign(vec x, vec of) { return (vec)((words)x ^ ((words)of & (words)splat(-0.0))); }

/* A NaN in `x` comes through. */
#if defined(__x86_64__)
INLINE vec at_least(vec x, vec floor) { return X86(max)(floor, x); }
INLINE vec at_most(vec x, vec ceiling) { return X86(min)(ceiling, x); }
#else
INLINE vec at_least(vec x, vec floor) { return if_less(x, floor, floor, x); }
INLINE vec at_most(vec x, vec ceiling) { return if_less(ceiling, x, ceiling, x); }
#endif

/* From and to memory that need not be aligned. */
typedef real loose_vec __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));
INLINE vec load_vec(const real *from) { return *(const loose_vec *)from; }
INLINE void store_vec(real *to, vec x) { *(loose_vec *)to = x; }

/* Bit i of the result says whether lane i of `a` is less than that of `b`. */
INLINE unsigned lanes_less(vec a, vec b) {
#if defined(__AVX512F__) && REAL_BITS == 64
    return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ);
#elif defined(__x86_64__) && !defined(__AVX512F__)
    return X86(movemask)((vec)(a < b));
#else
    words mask = (words)(a < b);
    unsigned bits = 0;
    for (int i = 0; i < LANES; i++) bits |= mask[i] & (1u << i);
    return bits;
#endif
}

INLINE int lowest_set_bit(unsigned bits) { return __builtin_ctz(bits); }

INLINE double lane_sum(vec x) {
    double lane[LANES];
    for (int i = 0; i < LANES; i++) lane[i] = x[i];
    for (int half = LANES / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++) lane[i] += lane[i + half];
    return lane[0];
}

/* Every other lane of `a` from the i-th on, then those of `b`. Written lane by lane, GCC would
 * move each through memory. */
#define FOUR_LANES(i) i, i + 2, i + 4, i + 6
#if LANES == 2
#define OTHER_LANES(i) i, i + 2
#elif LANES == 4
#define OTHER_LANES(i) FOUR_LANES(i)
#elif LANES == 8
#define OTHER_LANES(i) FOUR_LANES(i), FOUR_LANES(i + 8)
#else
#define OTHER_LANES(i) FOUR_LANES(i), FOUR_LANES(i + 8), FOUR_LANES(i + 16), FOUR_LANES(i + 24)
#endif
#if defined(__clang__)
#define EVERY_OTHER(a, b, i) __builtin_shufflevector(a, b, OTHER_LANES(i))
#else
#define EVERY_OTHER(a, b, i) __builtin_shuffle(a, b, (words){OTHER_LANES(i)})
#endif

INLINE vec pair_sums(vec a, vec b) { return EVERY_OTHER(a, b, 0) + EVERY_OTHER(a, b, 1); }

/* Lane i of the result is the sum of the lanes of x[i]. */
INLINE vec lane_sums(const vec *x) {
    vec sums[LANES];
    for (int i = 0; i < LANES; i++) sums[i] = x[i];
    for (int count = LANES / 2; count > 0; count /= 2)
        for (int i = 0; i < count; i++) sums[i] = pair_sums(sums[2 * i], sums[2 * i + 1]);
    return sums[0];
}

/* Lane j of x[i] changes places with lane i of x[j]. */
INLINE void transpose(vec *x) {
    for (int pass = 1; pass < LANES; pass *= 2) {
        vec parted[LANES];
        for (int i = 0; i < LANES / 2; i++) {
            parted[i] = EVERY_OTHER(x[2 * i], x[2 * i + 1], 0);
            parted[LANES / 2 + i] = EVERY_OTHER(x[2 * i], x[2 * i + 1], 1);
        }
        for (int i = 0; i < LANES; i++) x[i] = parted[i];
    }
}

/* Returns the r in x = k log(2) + r, |r| <= log(2) / 2, and sets `power` to 2^k. Adding a large
 * constant rounds k to an integer and leaves it, biased, in the low bits. */
INLINE vec split_exponent(vec x, vec *power) {
    const vec shift = splat(1.5 * ((word)1 << MANTISSA_BITS) + EXPONENT_BIAS);
    vec shifted = x * splat(LOG2_E) + shift;
    vec k = shifted - shift;
    *power = (vec)((words)shifted << MANTISSA_BITS);
    return x - k * splat(LN2_HIGH) - k * splat(LN2_LOW);
}

/* exp(x) for x <= EXP_HIGHEST, and 0 below EXP_LOWEST. The Taylor series is split into even and odd
 * terms, which the CPU can work on side by side. */
INLINE vec bounded_exp(vec x) {
    vec power, r = split_exponent(x, &power), s = r * r;
#if REAL_BITS == 64
    vec even = splat(1.0 / 3628800) + s * splat(1.0 / 479001600);
    vec odd = splat(1.0 / 362880) + s * splat(1.0 / 39916800);
    even = splat(1.0 / 720) + s * (splat(1.0 / 40320) + s * even);
    odd = splat(1.0 / 5040) + s * odd;
#else
    vec even = splat(1.0 / 720), odd = splat(1.0 / 5040);
#endif
    even = splat(1.0 / 2) + s * (splat(1.0 / 24) + s * even);
    odd = splat(1) + s * (splat(1.0 / 6) + s * (splat(1.0 / 120) + s * odd));
    return if_less(x, splat(EXP_LOWEST), splat(0), power + power * (r * odd + s * even));
}

INLINE vec vexp(vec x) { return if_less(splat(EXP_HIGHEST), x, splat(INFINITY), bounded_exp(x)); }

/* log(x) for positive, finite, normal x: with x = 2^k m and m near 1, k log(2) + 2 atanh(z), where
 * z = (m - 1) / (m + 1). */
INLINE vec positive_log(vec x) {
    const vec two_to_mantissa = splat((word)1 << MANTISSA_BITS);
    words biased = ((words)x + ((words)splat(1) - (words)splat(0.7071067811865476))) >> MANTISSA_BITS;
    vec m = (vec)((words)x + (words)splat(1) - (biased << MANTISSA_BITS));
    vec k = (vec)(biased | (words)two_to_mantissa) - (two_to_mantissa + splat(EXPONENT_BIAS));
    vec z = (m - splat(1)) / (m + splat(1)), s = z * z, t = s * s;
#if REAL_BITS == 64
    vec even = splat(2.0 / 11) + t * (splat(2.0 / 15) + t * splat(2.0 / 19));
    vec odd = splat(2.0 / 9) + t * (splat(2.0 / 13) + t * splat(2.0 / 17));
    even = splat(2.0 / 7) + t * even;
#else
    vec even = splat(2.0 / 7), odd = splat(2.0 / 9);
#endif
    vec series = splat(2.0 / 3) + t * even + s * (splat(2.0 / 5) + t * odd);
    return k * splat(LN2_HIGH) + (z * (splat(2) + s * series) + k * splat(LN2_LOW));
}

/* log(x) for any x. A subnormal number is first scaled up. */
INLINE vec vlog(vec x) {
    const vec scale = splat(0x1p60), log_scale = splat(60 / LOG2_E), small = splat(0x1p-100);
    vec y = positive_log(if_less(x, small, x * scale, x)) - if_less(x, small, log_scale, splat(0));
    y = if_less(x, splat(INFINITY), y, x);
    return if_less(splat(0), x, y, if_equal(x, splat(0), splat(-INFINITY), splat(NAN)));
}

/* exp(r) = (even + odd) / (even - odd) for |r| <= log(2) / 2: the Pade approximant. It takes half
 * the work of a series, and a caller that divides anyway gets its division for nothing. */
INLINE vec pade_exp(vec r, vec *odd) {
    vec s = r * r;
#if REAL_BITS == 64
    *odd = r * (splat(1.0 / 2) + s * (splat(1.0 / 66) + s * splat(1.0 / 15840)));
    return splat(1) + s * (splat(5.0 / 44) + s * (splat(1.0 / 792) + s * splat(1.0 / 665280)));
#else
    *odd = r * (splat(1.0 / 2) + s * splat(1.0 / 120));
    return splat(1) + s * splat(1.0 / 10);
#endif
}

/* For x <= 0, returns exp(x) times `*scale`, which it sets to a number from 0.8 to 1.2. */
INLINE vec scaled_exp(vec x, vec *scale) {
    vec power, odd, even = pade_exp(split_exponent(at_least(x, splat(EXP_LOWEST)), &power), &odd);
    *scale = even - odd;
    return if_less(x, splat(EXP_LOWEST), splat(0), power * (even + odd));
}

#if REAL_BITS == 64
/* (exp(2x) - 1) / (exp(2x) + 1), in a form that is also accurate near zero. */
INLINE vec vtanh(vec x) {
    vec power, odd, r = split_exponent(at_most(at_least(x + x, splat(-40)), splat(40)), &power);
    vec even = pade_exp(r, &odd), below = power - splat(1), above = power + splat(1);
    return (below * even + above * odd) / (above * even + below * odd);
}
#else
/* The minimax ratio of polynomials on [-9, 9], beyond which tanh rounds to 1. */
INLINE vec vtanh(vec x) {
    x = at_most(at_least(x, splat(-9)), splat(9));
    vec s = x * x;
    vec p = splat(2.066126706e-05) + s * splat(1.341982832e-08);
    vec q = splat(3.291038814e-04) + s * splat(7.804731957e-07);
    p = splat(1) + s * (splat(1.338398049e-01) + s * (splat(3.498996344e-03) + s * p));
    q = splat(1) + s * (splat(4.671730198e-01) + s * (splat(2.589020739e-02) + s * q));
    return x * p / q;
}
#endif

#endif
