"""Detection with a YOLO model that the user supplies as an ONNX file.

A family is a line of YOLO models, such as YOLOv5 or YOLOX. A layout is the way in which a family arranges boxes and
scores in its output tensor. A tile is one of the overlapping squares that a large frame is split into.
"""
