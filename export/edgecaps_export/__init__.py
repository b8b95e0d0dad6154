"""From a network to a static ONNX graph, and from there to FP16, INT8 and TensorRT engines."""
