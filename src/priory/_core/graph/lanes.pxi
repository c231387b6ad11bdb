# What lanes.h adds to simd.pxd.

from priory._core.simd cimport vec

cdef extern from "lanes.h" nogil:
    vec load(const double* address)
    void store(double* address, vec x)
    double first_lane(vec x)
    vec lane_numbers()
    vec keep_first(vec x, Py_ssize_t count, vec rest)
    void store_first(double* address, vec x, Py_ssize_t count)
    vec times(vec a, vec b)
    vec reciprocal_near_one(vec x)
