"""GStreamer sources. A pipeline runs in a child process, where it can safely stall, leak memory, print or crash."""
