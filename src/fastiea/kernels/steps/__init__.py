"""Each algorithm's step, and the loop that plays them."""
