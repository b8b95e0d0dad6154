"""The history: an SQLite file that stores the crossings, zone visits and readings of runs.

The modules of this folder use these terms:

- A source is a live camera, a video file or a folder of frames. A run is one processing of one source.
- A camera is the name that rows are stored under. Several sources, such as successive videos, may share a camera.
- The loop is the main loop, which turns frames into results. A result is the pipeline's output for one frame.
- A sink is an output that results are written to.
- A track is one object, followed from frame to frame. Its label is the class that the track is reported as.
- Lines and zones, together called regions, are the line segments and polygons that the user draws on the picture.
- A crossing is a track's passage through a line, or its entry into a zone. A visit is a track's stay in a zone.
- A reading is the text that a zone reads from a display. Such a zone is also called a meter.
- Coverage is the record of the times at which a camera was being processed.
- A picture is a JPEG thumbnail of the object of a crossing, or of the display of a reading.
"""
