"""The learnt detector, which runs the neural network that the command `train-detector` makes.

The modules of this folder use these terms:

- A track is one object, which the tracker follows from frame to frame by its detections.
- A weak detection scores under WEAK_SCORE, and may only continue a track. Any other detection is strong.
- The scene is one camera's background model, with the camera's recent frames and its motion.
- The earlier frame is a frame from about a tenth of a second before the current frame.
- The cues are the network's input pictures: the frame, the background and the earlier frame.
- A pixel's change is its difference from the background. Its spread is three standard deviations of that change.
- A level is one picture of the image pyramid. Level 0 is the frame, and each coarser level has half the width.
- A box belongs to the level that is responsible for boxes of its size.
- A window is a rectangle of a level that is chosen for processing, so that the rest of the level can be skipped.
- A tile is one of the overlapping rectangles that a large picture is split into.
- The sweep adds one tile after another to a level's windows, so that the whole level is searched over time.
- An inner edge of a window is an edge that is not also an edge of the level.
- A mosaic is one picture that holds several windows or levels, which are called its parts.
- The maps are the network's output grids. A peak is a cell of the maps whose confidence is a local maximum.
"""
