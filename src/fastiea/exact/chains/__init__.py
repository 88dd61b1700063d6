"""Finite Markov chains in general, and their solvers."""
