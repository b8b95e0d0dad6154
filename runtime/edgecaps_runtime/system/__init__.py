"""Helpers that deal with the machine, its files and its downloads.

An address is the URL of a camera or of an MQTT broker, and may include a login. A source is what the user names as
input: an address, a camera's number, a file or a GStreamer pipeline. A run is one processing of the sources. The loop
is the main loop of a run, which processes the frames.
"""
