"""The HTTP server that the live page and the review pages share, and the metrics for Prometheus.

The modules of this folder use these terms:

- The live page is the web page on which a user watches the cameras, and draws counting lines and zones.
- The review pages are the web pages on which a user labels saved pictures of objects, or checks counted objects.
- The loop is the main loop, which processes the frames.
- A label is the class that an object is counted under. A count is final once it can no longer move to another label.
- A reading is the text or number that a zone reads from a display, such as a meter.
"""
