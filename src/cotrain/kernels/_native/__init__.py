"""The compiled kernels: the base build here, the others in `avx2/` and `avx512/`."""
