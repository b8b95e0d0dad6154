"""Sinks: the outputs that results are written to.

The modules of this folder use these terms:

- A source is a live camera, an input video or a folder of frames. A run is one processing of the sources.
- The loop is the main loop, which turns frames into results. A result is the pipeline's output for one frame.
- A closing result is an extra result that ends the tracks that remain when a run stops. It repeats the latest frame.
- A track is one object, followed from frame to frame.
- A track's label is the class that the track is reported as. A track is named when it first gets a label.
- A crop is the part of a frame around one object. The model is the neural network that classifies crops.
- A framing is the set of settings that decide how a crop is cut around a box, such as its margin and aspect ratio.
- Lines and zones, together called regions, are the line segments and polygons that the user draws on the picture.
- A crossing is the event of a track passing through a line. Occupancy is the number of objects in a zone.
- A reading is the text that a zone reads from a display, such as a meter.
- A kill is a sudden end of the process, with no chance to clean up.
"""

from typing import Protocol

from edgecaps_runtime.result import Result


class Sink(Protocol):
    def write(self, result: Result) -> None: ...

    def close(self) -> None: ...
