"""A YOLO detector that the user brings, as an ONNX file."""
