"""What tracks mean for a place in the picture."""
