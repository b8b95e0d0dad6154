"""Detection with a YOLO model that the user supplies as an ONNX file."""
