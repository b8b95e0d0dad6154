"""Training the learnt detector, the small network that finds the boxes of objects in a frame.

Terms:

- A *scene* is one level of a frame's image pyramid, or a tile of a large level, together with its boxes.
- Level 0 of the *pyramid* is the frame, and each further level has half the width and height. An object *belongs* to
  the first level at which its longer side has at most MAX_LEVEL_SIDE pixels.
- A scene's *pictures* are the frame and, for video, the two *motion cues*: the camera's view without objects, and an
  earlier frame.
- A *patch* is a small square that is cut from a scene.
- *Ignored* pixels may hold an unlabelled object, so the loss does not treat them as background.
- A *cell* is a square of CELL pixels, for which the network makes one prediction.
- A *round* is one of the equal parts into which the training steps are divided.
"""
