"""The C interface, and other libraries' containers."""
