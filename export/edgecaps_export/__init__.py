"""Export of a network to a static ONNX graph, and conversion of that graph to FP16, INT8 and TensorRT engines."""
