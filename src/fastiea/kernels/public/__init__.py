"""The kernels that users' own compiled code and the C interface call.

A `try_` function does its work and returns 0, or changes nothing and returns a fault. A public
kernel raises that fault, and the C interface returns its status.
"""
