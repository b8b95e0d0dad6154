"""Learning from a teacher: a large pretrained detector whose detections become pseudo-labels.

The videos are read three times: `survey` finds what moves, `scenes` asks the teacher, and `sorting` follows the objects
with a first detector. Terms:

- The *student* is the small detector that learns from the teacher.
- An *answer* is the teacher's detections in one frame. Its *sure* and *weak* boxes are of the *wanted* classes, which
  the user gave with --classes.
- A *mover* is a track of the motion detector that has travelled. The *paths* are the pixels that movers covered.
- A *look* at a track is a frame of it that the teacher was shown. Its *votes* are what the looks add up to.
- An *example* is a box that the student learns to find. A *doubtful* box is neither an example nor background.
"""
