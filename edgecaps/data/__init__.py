"""Loading of data sets in every supported format, behind one entry point.

Terms:

- DATA is the argument by which a command is given a data set.
- A *sample* is one image with its label, and a function that reads its pixels.
- A *purpose* is what the caller wants data for: "train", "val" or "test".
- A *crop* is a small image of one object, cut from a frame or a photo.
- A *group* is a set of related images, such as the crops of one tracked object or of one video.
- A *framing* is the aspect ratio and the margin with which a box is cut out as a crop.
- A *picture* (`Picture`) is a whole image with the boxes of its objects.
- *Footage* is video with its ground truth in MOTChallenge format.
- A *run folder* holds the trained models, their settings and samples of their data.
- `edgecaps collect` cuts crops from video. `edgecaps teach` also labels them, with a large pretrained detector.
"""
