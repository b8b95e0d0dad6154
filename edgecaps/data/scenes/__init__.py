"""Training data for a detector: whole scenes, with a box for each object.

Terms:

- A *scene* is one level of a frame's image pyramid, or a tile of a large level, together with its boxes.
- Level 0 of the *pyramid* is the frame, and each further level has half the width and height. An object *belongs* to
  the first level at which its longer side has at most MAX_LEVEL_SIDE pixels.
- An *example* is a box that the detector is trained to find.
- *Ignored* pixels may hold an unlabelled object, so the loss does not treat them as background.
- The *motion detector* needs no training. It finds what differs from the *background*, which is a running estimate of
  the camera's view without objects.
- A *track* is one object, followed from frame to frame.
- A *clip* is one video, and a *crop* is a small image of one object.
- A *run folder* holds the trained models, their settings and samples of their data.
- The *accuracy gate* is the check that rejects an FP16 or INT8 model if it is much less accurate than the FP32 model.
"""
