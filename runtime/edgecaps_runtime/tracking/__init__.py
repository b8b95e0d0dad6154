"""Following objects from frame to frame, and settling their labels."""
