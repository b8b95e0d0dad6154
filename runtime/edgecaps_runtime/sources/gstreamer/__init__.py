"""GStreamer sources.

A GStreamer pipeline runs in a child process. There it can stall, leak memory, print or crash without harming the parent
process, whose main loop ("the loop") processes the frames.

A route is one way to decode a source, such as GStreamer or FFmpeg. Argus is NVIDIA's camera service on a Jetson, which
the element nvarguscamerasrc uses to read a CSI camera.
"""
