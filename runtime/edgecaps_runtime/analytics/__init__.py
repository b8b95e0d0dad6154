"""Analytics on top of tracks: counts at lines and zones, and readings of displays.

The modules of this folder use these terms:

- A track is one object, followed from frame to frame. Its label is the class that the track is reported as.
- Lines and zones, together called regions, are the line segments and polygons that the user draws on the picture.
- The kinds of count are "in" and "out" for a line, and "entries", "occupancy" and "seconds" for a zone.
- A count is pending while it may still move to another label, and final after that.
- The recognizer is the neural network that classifies the picture in a track's box. One run of it is a classification.
- A reading is the text that a zone reads from a display, such as a meter. Each digit has a track of its own.
- A reading settles, and is then reported, when consecutive frames have agreed on it for long enough.
- A point on a display is a decimal point, and a minus is a minus sign.
- Ink is the pixels of a display's digits and punctuation, whether they are darker or lighter than their background.
"""
