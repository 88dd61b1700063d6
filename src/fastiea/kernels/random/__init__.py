"""Random words, and the laws that are drawn from them."""
