"""Detection of moving objects in front of a fixed camera."""
