"""Measuring the accuracy of a trained model, and of the pipeline that detects, tracks and counts objects."""
