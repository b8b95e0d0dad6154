"""Tracking of objects from frame to frame, and their labels.

A track's size is the square root of its box's area, and distances are in sizes unless they say otherwise. A track is
"followed" in a frame in which optical flow found it.
"""
