"""Profiling: model latency, the loop's statistics, and a Jetson's power and temperature.

A session is one model that is loaded in onnxruntime or TensorRT. A phase is one step of a session's run, such as the
upload or the computation. The loop is the main loop, which turns each frame into a result.
"""
