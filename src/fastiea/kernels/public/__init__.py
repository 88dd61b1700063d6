"""The kernels that users' own compiled code and the C interface call."""
