# The only way from an array to a pointer. Each call checks type, layout and size, so nothing that
# Python hands to a loop can make it read out of bounds. The caller keeps the array alive.

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy


cdef inline void* checked_data(object array, int type_number, Py_ssize_t size) except NULL:
    if not cnp.PyArray_Check(array):
        raise TypeError(f"a compiled loop needs an array, got {type(array).__name__}")
    cdef cnp.ndarray checked = <cnp.ndarray>array
    if not (
        cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(checked), type_number)
        and cnp.PyArray_ISCARRAY_RO(checked)
        and cnp.PyArray_SIZE(checked) == size
    ):
        raise ValueError(
            f"a compiled loop needs {size} contiguous values of its own type, "
            f"got {array.dtype} of shape {array.shape}"
        )
    return cnp.PyArray_DATA(checked)


cdef inline double* doubles(object array, Py_ssize_t size) except NULL:
    return <double*>checked_data(array, cnp.NPY_FLOAT64, size)


cdef inline int64_t* integers(object array, Py_ssize_t size) except NULL:
    return <int64_t*>checked_data(array, cnp.NPY_INT64, size)


cdef inline volatile unsigned char* flag(object array) except NULL:
    return <unsigned char*>checked_data(array, cnp.NPY_BOOL, 1)


cdef inline object new_array(const double* values, Py_ssize_t size):
    """Return a copy of the values that Python code may keep or change."""
    cdef cnp.npy_intp length = size
    array = cnp.PyArray_SimpleNew(1, &length, cnp.NPY_FLOAT64)
    memcpy(cnp.PyArray_DATA(<cnp.ndarray>array), values, size * sizeof(double))
    return array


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
