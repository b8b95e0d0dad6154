"""Tracking of objects from frame to frame, and smoothing of their labels over time."""
