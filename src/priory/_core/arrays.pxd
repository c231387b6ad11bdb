# The only way from an array to a pointer. Each call checks type, layout and size, so nothing that
# Python hands to a loop can make it read out of bounds. The caller keeps the array alive.

from libc.stdint cimport int64_t


cdef void* checked_data(object array, object scalar_type, Py_ssize_t size) except NULL
cdef double* doubles(object array, Py_ssize_t size) except NULL
cdef int64_t* integers(object array, Py_ssize_t size) except NULL
cdef volatile unsigned char* flag(object array) except NULL
cdef object new_array(const double* values, Py_ssize_t size)


cdef inline void copy(double* destination, const double* source, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        destination[i] = source[i]


cdef inline double dot(const double* a, const double* b, Py_ssize_t size) noexcept nogil:
    # Four running sums, because the compiler may not reorder one and it would wait on each add.
    cdef double s0 = 0, s1 = 0, s2 = 0, s3 = 0
    cdef Py_ssize_t i, whole = size - size % 4
    for i in range(0, whole, 4):
        s0 += a[i] * b[i]
        s1 += a[i + 1] * b[i + 1]
        s2 += a[i + 2] * b[i + 2]
        s3 += a[i + 3] * b[i + 3]
    for i in range(whole, size):
        s0 += a[i] * b[i]
    return (s0 + s2) + (s1 + s3)
