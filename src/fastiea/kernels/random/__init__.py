"""Random words, and the distributions that are drawn from them."""
