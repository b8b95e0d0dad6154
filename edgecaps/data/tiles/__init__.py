"""Training data for a detector: whole scenes, with a box for each object."""
