"""Tracking of objects from frame to frame, and their labels.

A track is tentative, and is not reported, until it is confirmed. A hit is a frame in which it was detected. It is
followed in a frame in which optical flow found it. Its size is the square root of its box's area, and distances are in
multiples of that size unless they say otherwise.
"""
