"""Face detection with the YuNet model.

The modules of this folder use these terms:

- A track is one face, followed from frame to frame.
- A window is a square part of the frame, which is resized and given to YuNet.
- A close-up is a small window around a place where a face is expected.
- The sweep searches the whole frame over many frames, with one window in each frame. Its windows are called tiles.
- A zoom is the factor by which a tile is enlarged.
- A mosaic is one picture that holds several windows side by side.
"""
