# Routines that branch too much to gain from vectors, and so are compiled once.

cpdef enum Function:  # of up to three numbers
    LOG_GAMMAINC = 1
    LOG_GAMMAINCC, LOG_GAMMAINC_BY_A, LOG_GAMMAINCC_BY_A, GAMMAINCINV
    LOG_BETAINC, LOG_BETAINC_BY_A, LOG_BETAINC_BY_B, BETAINCINV
    LOG_BESSEL_I, POLYGAMMA


cdef double special_function(int function, double a, double b, double c) noexcept nogil

cdef void argsort(
    double* order, Py_ssize_t order_stride, const double* x, Py_ssize_t x_stride, Py_ssize_t n
) noexcept nogil

cdef void symmetric_eigen(
    double* out, Py_ssize_t out_stride, double* a, Py_ssize_t a_stride, Py_ssize_t n
) noexcept nogil
