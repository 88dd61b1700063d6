"""What can vary in a design."""
