/* Vectors at any address, and the first few lanes of one. Needs REAL_BITS=64. */
#ifndef PRIORY_LANES_H
#define PRIORY_LANES_H

#include "simd.h"

typedef double unaligned_vec __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));

INLINE vec load(const double *address) { return *(const unaligned_vec *)address; }
INLINE void store(double *address, vec x) { *(unaligned_vec *)address = x; }
INLINE double first_lane(vec x) { return x[0]; }

INLINE vec lane_numbers(void) {
    vec numbers;
    for (int i = 0; i < LANES; i++) numbers[i] = i;
    return numbers;
}

/* The first `count` lanes of `x`, and those of `rest` after them. */
INLINE vec keep_first(vec x, int64_t count, vec rest) {
    return if_less(lane_numbers(), splat(count), x, rest);
}

/* Writes the first `count` lanes, from 0 to LANES, and touches no memory after them. */
INLINE void store_first(double *address, vec x, int64_t count) {
#if defined(__AVX512F__)
    _mm512_mask_storeu_pd(address, (1u << count) - 1, x);
#elif defined(__AVX2__)
    _mm256_maskstore_pd(address, (__m256i)(lane_numbers() < splat(count)), x);
#else
    for (int i = 0; i < LANES; i++)
        if (i < count) address[i] = x[i];
#endif
}

/* a * b, but 0 where either is 0, even if the other is infinite or NaN. */
INLINE vec times(vec a, vec b) {
#if defined(__AVX512F__)
    __mmask8 nonzero = _mm512_cmp_pd_mask(a, splat(0), _CMP_NEQ_UQ);
    return _mm512_maskz_mul_pd(_mm512_mask_cmp_pd_mask(nonzero, b, splat(0), _CMP_NEQ_UQ), a, b);
#else
    return (vec)((words)(a * b) & ~((words)(a == splat(0)) | (words)(b == splat(0))));
#endif
}

/* 1 / x for x from 1 to 2, to an ulp. Two of Newton's steps take a third of a wide division's time. */
INLINE vec reciprocal_near_one(vec x) {
#if defined(__AVX512F__)
    vec y = _mm512_rcp14_pd(x);
    y += y * (splat(1) - x * y);
    return y + y * (splat(1) - x * y);
#else
    return splat(1) / x;
#endif
}

#endif
