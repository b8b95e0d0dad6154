"""The TensorRT backend, which runs engines on NVIDIA's GPUs."""
