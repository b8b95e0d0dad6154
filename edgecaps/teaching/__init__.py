"""Learning from a teacher: a large pretrained detector whose detections become pseudo-labels.

The videos are read three times: `survey` finds what moves, `tiles` asks the teacher, and `sorting` follows the objects
with a first detector.
"""
