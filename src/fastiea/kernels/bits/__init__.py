"""Kernels on packed rows."""
