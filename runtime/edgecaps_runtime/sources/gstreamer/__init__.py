"""GStreamer, in a child process: there a pipeline can stall, leak, print or crash without harming the loop."""
