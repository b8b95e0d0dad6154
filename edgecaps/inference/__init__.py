"""Opening of a MODEL argument on the best backend."""
