"""The code that runs on the device: models, cameras, detectors, tracks and outputs. It never imports torch."""
