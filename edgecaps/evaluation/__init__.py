"""Measuring the accuracy of a trained model, and of the pipeline that detects, tracks and counts objects.

Terms:

- A *clip* is one video with ground truth. A *true* box, id or track is one from the ground truth.
- A *track* is one object, followed from frame to frame. A *crossing* is a track passing a counting line.
- An *ignored region* is an area that the ground truth excludes from scoring.
- A *group* is a set of related images, such as those of one track or of one clip.
- A *stranger* is an image that belongs to none of the model's classes.
- A *detector* finds the boxes of objects in a frame. The *learnt detector* is the network that edgecaps trains for
  this.
- A *scene* is one level of a frame's image pyramid, or a tile of a large level, together with its boxes. Each object
  size *belongs* to one level, and a scene's *own* boxes are those that belong to its level.
- *Ohta et al.* is the paper "Analysis and Learning of Capsule Networks Robust for Small Image Deformation".
"""
