"""Set-up, build and install helpers. None is needed to use fastiea."""
