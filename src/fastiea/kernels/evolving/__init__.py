"""Whole runs on packed bits."""
