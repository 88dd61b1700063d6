"""Populations of bit strings: storage, variation and its exact law."""
