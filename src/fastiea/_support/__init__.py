"""Shared helpers: argument checks, memory, threads, files and progress."""
