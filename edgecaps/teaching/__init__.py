"""Learning from a teacher: a large pretrained detector whose confident detections become pseudo-labels.

Terms:

- Two small networks learn from the teacher. The *detector* finds the boxes of objects in a frame. The *recognizer*
  classifies *crops*, which are small images of one object each.
- An *answer* is the teacher's detections in one frame. The *wanted* classes are those that the user gave with
  --classes.
- An *example* is a box that the detector is trained to find. A *doubtful* box scores too low to be an example, but too
  high to be background.
- A *track* is one object, followed from frame to frame. Its *votes* are the teacher's scores for it, added up by class.
  An *unsorted* track has no class, and is not trained on.
- The *motion detector* needs no training, and finds what moves in front of a fixed camera. The *paths* are the parts of
  the picture through which objects have travelled.
- A *scene* is a training picture for the detector, with its boxes. It is one level of a frame's image pyramid, or a
  tile of a large level.
- *Ignored* pixels may hold an unlabelled object, so the loss does not treat them as background.
- A *run folder* holds the trained models, their settings and samples of their data.
"""
