"""Learning from a teacher: a large pretrained detector whose confident detections become pseudo-labels."""
