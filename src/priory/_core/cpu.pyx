"""Asks the CPU which kernels it can run. This module itself uses baseline instructions only."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #include <cpuid.h>
    static int vector_level(void) {
        unsigned a, b, c, d, saved;
        const unsigned fma_xsave_avx = bit_FMA | bit_OSXSAVE | bit_AVX;
        const unsigned avx512 = bit_AVX512F | bit_AVX512DQ;
        if (!__get_cpuid(1, &a, &b, &c, &d) || (c & fma_xsave_avx) != fma_xsave_avx) return 0;
        /* The operating system must also save the wide registers on a task switch. */
        __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
        if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return 0;
        if ((saved & 0x06) != 0x06 || !(b & bit_AVX2)) return 0;
        return (saved & 0xe0) == 0xe0 && (b & avx512) == avx512 ? 2 : 1;
    }
    #else
    static int vector_level(void) { return 0; }
    #endif
    """
    int vector_level()


def widest_level():
    """Return 0 for baseline, 1 for AVX2 with FMA, and 2 for AVX-512."""
    return vector_level()
