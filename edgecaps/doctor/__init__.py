"""The checks of `edgecaps doctor`, which tests whether this machine can run edgecaps.

Terms:

- The *recognizer* is the network that classifies objects. The *learnt detector* is the network that finds them.
- An *engine* is a model that TensorRT has compiled.
- A *source* is a camera, a stream or a file. A *route* is one way to decode a source, such as GStreamer or FFmpeg.
"""
