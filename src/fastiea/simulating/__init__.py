"""Many searches with simulated users: simulations, comparisons and their statistics."""
