"""Arrays as the compiled loops need them: checked on the way in, and aligned to work in."""

cimport numpy as cnp
from libc.stdint cimport int64_t, uintptr_t
from libc.string cimport memcpy

import math

import numpy as np

cnp.import_array()

cdef enum:
    ALIGNMENT = 64


cdef void* data_of(object array, int type_number, Py_ssize_t size) except NULL:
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


cdef void* checked_data(object array, object scalar_type, Py_ssize_t size) except NULL:
    """Return the entries of an array of a type such as `np.int32`."""
    cdef cnp.dtype dtype = np.dtype(scalar_type)
    return data_of(array, dtype.type_num, size)


cdef double* doubles(object array, Py_ssize_t size) except NULL:
    return <double*>data_of(array, cnp.NPY_FLOAT64, size)


cdef int64_t* integers(object array, Py_ssize_t size) except NULL:
    return <int64_t*>data_of(array, cnp.NPY_INT64, size)


cdef volatile unsigned char* flag(object array) except NULL:
    return <unsigned char*>data_of(array, cnp.NPY_BOOL, 1)


cdef object new_array(const double* values, Py_ssize_t size):
    """Return a copy of the values that Python code may keep or change."""
    cdef cnp.npy_intp length = size
    array = cnp.PyArray_SimpleNew(1, &length, cnp.NPY_FLOAT64)
    memcpy(cnp.PyArray_DATA(<cnp.ndarray>array), values, size * sizeof(double))
    return array


def aligned_zeros(shape, dtype=np.float64):
    """Return zeros that start on a cache line and share none with another array.

    Vector loads need the alignment. The padding keeps two threads from contending for a line. A
    short run makes hundreds of these, which is why this is compiled.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    cdef cnp.ndarray block = np.zeros(size + 2 * ALIGNMENT, np.uint8)
    cdef uintptr_t overhang = <uintptr_t>cnp.PyArray_DATA(block) % ALIGNMENT
    return np.ndarray(shape, dtype, block, (ALIGNMENT - overhang) % ALIGNMENT)


def aligned_copy(array, dtype=None):
    """Return a C-ordered copy of `array`, laid out as by `aligned_zeros`."""
    copy = aligned_zeros(array.shape, array.dtype if dtype is None else dtype)
    copy[...] = array
    return copy
