"""The code that runs on the device: models, cameras, detectors, tracks and outputs. It never imports torch.

The modules of this folder use these terms:

- A source is a camera, a stream or a video file that frames come from. The pipeline calls every source a camera.
- A detector finds the boxes of objects in a frame.
- A track is one object, followed from frame to frame. A track is confirmed once it has had enough detections.
- A crop is the part of a frame around one object, resized to a model's input.
- The recognizer is the neural network that gives a crop a score for each class.
- A track's label is the class that the track is reported as. A track is named when it first gets a label.
- The scene is one camera's background model, with the camera's recent frames and its motion.
- A blob is a connected group of pixels that differ from the background model.
- Lines and zones, together called regions, are the line segments and polygons that the user draws on the picture.
- A reading is the text that a zone reads from a display, such as a meter.
- A result is the pipeline's output for one frame. A sink is an output that results are written to.
- A closing result is an extra result, with no new frame, that ends the tracks that remain when a run stops.
- A kernel is a function that Numba compiles for the CPU.
"""
