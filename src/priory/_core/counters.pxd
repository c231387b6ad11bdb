# Counters that threads share, and waiting on one.
#
# Waking a thread can take as long as a piece of work does, so a waiting thread first stays awake.

cdef extern from * nogil:
    """
    #define atomic_read(counter) __atomic_load_n(counter, __ATOMIC_ACQUIRE)
    #define atomic_write(counter, value) __atomic_store_n(counter, value, __ATOMIC_RELEASE)
    #define atomic_add(counter, value) __atomic_fetch_add(counter, value, __ATOMIC_ACQ_REL)
    """
    int atomic_read(int* counter)
    void atomic_write(int* counter, int value)
    int atomic_add(int* counter, int value)  # returns the count before

cdef enum:
    WATCHES = 1000000  # about a third of a millisecond, after which a waiting thread naps


cdef inline int wait_while(int* counter, int value) except -1 nogil:
    cdef int watches = 0
    while atomic_read(counter) == value:
        if watches < WATCHES:
            watches += 1
        else:
            with gil:
                __import__("time").sleep(1e-4)
    return 0
