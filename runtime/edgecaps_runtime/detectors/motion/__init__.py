"""Detection of moving objects in front of a fixed camera.

The modules of this folder use these terms:

- The background is the camera's model of the picture without objects. A plane is a picture with one channel.
- A pixel's change is its absolute difference from the background, in grey levels.
- A pixel's spread is three standard deviations of its change.
- A pixel's excess is the part of its change that a shift of the background by one pixel cannot explain.
- A component is a connected group of foreground pixels. A blob is a box that is cut from a component, with a score.
- A blob's contrast is the mean change of its pixels.
- A stroke is a thin blob. A glyph is a tiny object, such as a digit, that shows as several strokes.
- A ghost is a false blob at a place that an object has left, while the background still shows the object there.
- The earlier frame is a frame from about a tenth of a second before the current frame.
- A track is one object, followed from frame to frame. Its predicted box is where the tracker expects the object now.
"""
