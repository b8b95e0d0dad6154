"""Face detection with the YuNet model."""
