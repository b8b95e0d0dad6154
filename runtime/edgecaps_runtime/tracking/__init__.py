"""Tracking of objects from frame to frame, and smoothing of their labels over time.

The modules of this folder use these terms:

- A detection is a box with a score, which a detector found in one frame.
- A weak detection scores under WEAK_SCORE, and may only continue a track. Any other detection is strong.
- A blob is a detection made by background subtraction: a connected group of pixels that differ from the background.
- A track is one object, followed from frame to frame.
- A hit is a frame in which a track was detected, and a miss is a frame in which the track was not detected.
- A track is tentative, and is not reported, until it is confirmed.
- A track's evidence is the sum of its detections' scores, and its confidence is their moving average.
- A track's size is the square root of its box's area. A distance "in sizes" is in multiples of that size.
- A track's start is its first box. A track has travelled once it has been `Movement.travel` sizes from its start.
- A track's measured box is its detection's box in this frame, adjusted for blobs that have merged or split.
- Clutter is a place where blobs keep appearing without travelling, as in leaves that move in the wind.
- The background is the camera's model of the picture without objects. To absorb a box is to copy it into that model.
- A ghost is a false blob at a place that an object has left, while the background still shows the object there.
- A crop is the part of a frame around one object. A classification is a model's score for each class, for one crop.
- A track's label is the class that the track is reported as. A track is named when it first gets a label.
- A sink is an output that results are written to, and a kernel is a function that Numba compiles.
"""
