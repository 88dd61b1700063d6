"""Kernels of the exact model."""
