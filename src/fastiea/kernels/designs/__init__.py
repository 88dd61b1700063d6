"""Kernels on designs of integer genes."""
