"""What runs on the device: models, cameras, detectors, tracks and outputs. Never imports torch."""
