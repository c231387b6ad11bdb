# Cython takes `vec` for a float and emits arithmetic on it as written, which C compiles to vector
# instructions. Never compare a vec or assign a number to one: use if_less and splat.

cdef extern from "simd.h" nogil:
    ctypedef double real
    ctypedef double vec
    enum:
        LANES
        REAL_BITS
        VECTOR_BYTES

    vec splat(real x)
    vec if_less(vec a, vec b, vec yes, vec no)
    vec if_equal(vec a, vec b, vec yes, vec no)
    vec at_least(vec x, vec floor)
    vec at_most(vec x, vec ceiling)
    vec vabs(vec x)
    vec times_sign(vec x, vec of)
    vec vexp(vec x)
    vec bounded_exp(vec x)
    vec scaled_exp(vec x, vec* scale)
    vec split_exponent(vec x, vec* power)
    vec pade_exp(vec r, vec* odd)
    vec positive_log(vec x)
    vec vlog(vec x)
    vec vtanh(vec x)
    vec load_vec(const real* source)
    void store_vec(real* destination, vec x)
    unsigned int lanes_less(vec a, vec b)
    int lowest_set_bit(unsigned int bits)
    double lane_sum(vec x)
    vec lane_sums(const vec* x)
    void transpose(vec* x)
