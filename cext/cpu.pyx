"""Which of the vector builds this processor and its operating system can run."""

cdef extern from *:
    """
    #ifdef COTRAIN_VECTOR_BUILDS
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define RUNS_AVX2 (HAS("avx2") && HAS("bmi") && HAS("bmi2") && HAS("popcnt"))
    #define RUNS_AVX512 (HAS("avx512f") && HAS("avx512dq") && HAS("avx512bw") && HAS("avx512vl"))
    """
    const bint RUNS_AVX2
    const bint RUNS_AVX512


def vector_builds():
    if not RUNS_AVX2:
        return ()
    return ("avx2", "avx512") if RUNS_AVX512 else ("avx2",)
