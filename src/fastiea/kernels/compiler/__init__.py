"""The one door to the compiler: every private Numba name, and all LLVM."""
