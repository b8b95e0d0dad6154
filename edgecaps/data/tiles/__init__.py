"""Training data for a detector: tiles of frames, with a box for each object."""
