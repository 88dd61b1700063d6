"""The `fastiea` command."""
