"""Whole runs on bits, and their results."""
