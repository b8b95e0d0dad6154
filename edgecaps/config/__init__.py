"""The options of every command. Each option is declared once, for the flags, the config file and the Python API.

Terms:

- A *config* is a TOML file of options, given with --config. A *table* is a TOML table in that file.
- A *keyword* is an option that is given as a keyword argument of the Python API.
- A *source* is a camera, a stream or a video file. *Camera* is also used for any source together with its options.
- A *line* counts the objects that cross it. A *zone* is an area in which objects are counted or ignored, or in which a
  meter is read. A *region* is a line or a zone.
- A *detector* finds the boxes of objects in a frame. An *output* is a place to which `edgecaps run` sends its results.
- A *crop* is a small image of one object, cut from a frame or a photo.
- A *run folder* holds the trained models, their settings and samples of their data. A *run* is such a folder, or the
  training that writes it.
- *VLR* (very low resolution) is the size of an object on camera. *HR* (high resolution) is the size of the larger copy
  of each image that guides training.
- The *head* is the recognizer's last part, which gives the class scores. A *routing* head is a capsule network, an
  *arcface* head compares an embedding with one vector for each class, and a *linear* head is a plain classifier.
- A *preset* is a named choice of network and training settings. The presets `directcapsnet` and `capsnet` follow *the
  papers* on DirectCapsNet and on Sabour's CapsNet.
"""
