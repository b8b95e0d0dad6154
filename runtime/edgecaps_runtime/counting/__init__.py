"""Lines and zones, and the counts of the tracks that pass them."""
