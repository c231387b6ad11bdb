# Sorting, and the eigenvectors of a symmetric matrix. Neither allocates.

from libc.math cimport NAN, copysign, fabs, hypot, isfinite, isnan, sqrt

cdef enum:
    MOST_SWEEPS = 60  # Jacobi's method converges quadratically, and takes about ten


cdef struct Heap:  # of positions in x, held as floats
    double* order
    Py_ssize_t order_stride
    const double* x
    Py_ssize_t x_stride


cdef inline bint comes_before(Heap heap, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    """As in NumPy's stable sort: NaN comes last, and ties keep their order."""
    cdef double first = heap.order[i * heap.order_stride]
    cdef double second = heap.order[j * heap.order_stride]
    cdef double a = heap.x[<Py_ssize_t>first * heap.x_stride]
    cdef double b = heap.x[<Py_ssize_t>second * heap.x_stride]
    if a == b or (isnan(a) and isnan(b)):
        return first < second
    return a < b or isnan(b)


cdef inline void swap(double* a, double* b) noexcept nogil:
    a[0], b[0] = b[0], a[0]


cdef void sift_down(Heap heap, Py_ssize_t parent, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t child = 2 * parent + 1
    while child < end:
        if child + 1 < end and comes_before(heap, child, child + 1):
            child += 1
        if not comes_before(heap, parent, child):
            return
        swap(heap.order + parent * heap.order_stride, heap.order + child * heap.order_stride)
        parent, child = child, 2 * child + 1


cdef void argsort(
    double* order, Py_ssize_t order_stride, const double* x, Py_ssize_t x_stride, Py_ssize_t n
) noexcept nogil:
    """Heapsort (Williams, 1964)."""
    cdef Heap heap = Heap(order, order_stride, x, x_stride)
    cdef Py_ssize_t index
    for index in range(n):
        order[index * order_stride] = index
    for index in range(n // 2 - 1, -1, -1):
        sift_down(heap, index, n)
    for index in range(n - 1, 0, -1):
        swap(order, order + index * order_stride)
        sift_down(heap, 0, index)


cdef inline void rotate(
    double* x, double* y, Py_ssize_t stride, Py_ssize_t n, double cosine, double sine
) noexcept nogil:
    cdef Py_ssize_t index, at
    for index in range(n):
        at = index * stride
        x[at], y[at] = cosine * x[at] - sine * y[at], sine * x[at] + cosine * y[at]


cdef bint sweep(
    double* vectors, Py_ssize_t stride, double* a, Py_ssize_t a_stride, Py_ssize_t n
) noexcept nogil:
    """Rotate away each entry off the diagonal, and return whether any was large enough to count."""
    cdef bint has_rotated = False
    cdef double off, first, second, ratio, tangent, cosine
    cdef Py_ssize_t p, q
    for p in range(n):
        for q in range(p):
            off, first, second = a[p * a_stride + q], a[p * a_stride + p], a[q * a_stride + q]
            if not fabs(off) > EPSILON * sqrt(fabs(first)) * sqrt(fabs(second)):
                continue
            ratio = (second - first) / (2 * off)
            tangent = copysign(1, ratio) / (fabs(ratio) + hypot(1, ratio))
            cosine = 1 / hypot(1, tangent)
            rotate(a + p * a_stride, a + q * a_stride, 1, n, cosine, tangent * cosine)
            rotate(a + p, a + q, a_stride, n, cosine, tangent * cosine)
            rotate(vectors + p * stride, vectors + q * stride, 1, n, cosine, tangent * cosine)
            a[p * a_stride + q] = a[q * a_stride + p] = 0
            has_rotated = True
    return has_rotated


cdef void symmetric_eigen(
    double* out, Py_ssize_t out_stride, double* a, Py_ssize_t a_stride, Py_ssize_t n
) noexcept nogil:
    """Jacobi's method (Golub and Van Loan 2013, section 8.5), from the lower triangle of a (n, n).

    out (n + 1, n) gets a vector in each row, with its largest entry positive, and then the values
    in increasing order. `a` is destroyed.
    """
    cdef double* values = out + n * out_stride
    cdef double* vector
    cdef double sign, size = 0
    cdef Py_ssize_t row, column, least, largest
    for row in range(n):
        for column in range(row + 1):
            a[column * a_stride + row] = a[row * a_stride + column]
            size += fabs(a[row * a_stride + column])
            out[row * out_stride + column] = out[column * out_stride + row] = row == column
    for _ in range(MOST_SWEEPS):
        if not (isfinite(size) and sweep(out, out_stride, a, a_stride, n)):
            break
    for row in range(n):
        values[row] = a[row * a_stride + row] if isfinite(size) else NAN

    for row in range(n):
        least, largest, vector = row, 0, out + row * out_stride
        for column in range(row, n):
            if values[column] < values[least]:
                least = column
        swap(values + row, values + least)
        for column in range(n):
            swap(vector + column, out + least * out_stride + column)
            if fabs(vector[column]) > fabs(vector[largest]):
                largest = column
        sign = copysign(1, vector[largest]) if isfinite(size) else NAN
        for column in range(n):
            vector[column] *= sign
