"""What moves before a fixed camera."""
