"""Chains for problems in which only the count of ones matters. They never list the strings."""
