"""The only package that uses Numba's private names or emits LLVM IR."""
