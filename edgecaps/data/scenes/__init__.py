"""What a detector learns from: whole scenes, with a box for each object."""
