"""What a camera sees when nothing is there, and how its light and its aim change."""
