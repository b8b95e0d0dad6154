"""GStreamer sources.

A pipeline runs in a child process, where it can stall, leak, print or crash without harming the loop.
"""
