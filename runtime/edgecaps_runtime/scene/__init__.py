"""A camera's background model, and the estimation of changes in lighting and of camera motion.

The modules of this folder use these terms:

- The background is the picture as it would look without objects. It is a running median of the frames.
- To learn is to update the background, and the variance of each pixel, from a frame.
- A level is a grey level, from 0 to 255. A plane is a picture with one channel.
- A pixel's change is its absolute difference from the background, unless a comment names another picture.
- A pixel's spread is three standard deviations of its change.
- The threshold is the smallest change that is not noise. A pixel's own threshold is the larger of that and its spread.
- The earlier frame is a frame from about `SceneRules.moment` seconds before the current frame.
- A track is one object, followed from frame to frame. The `objects` that functions take are the boxes of tracks.
- An object's contrast is the change of the pixels in its box.
- A tone curve maps each level of the stored median to its level in the current lighting.
- A corner is a feature point of the kind that optical flow follows.
- A kernel is a function that Numba compiles for the CPU.
"""
