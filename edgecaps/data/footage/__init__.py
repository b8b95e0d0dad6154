"""Footage, which is video with ground truth in MOTChallenge format.

Terms:

- A *clip* is one video, or one folder of frames, with its ground truth (`Truth`).
- A *track* is the boxes of one object over time, which share an id.
- A *crop* is a small image of one object, cut from a frame or a photo.
- A *framing* is the aspect ratio and the margin with which a box is cut out as a crop.
- A *group* is a set of related crops that stays on one side of the split into training and validation data.
- The *camera loop* is the code that processes video in `edgecaps run`.
"""
