"""The implementation of each command, as a function.

Terms:

- The *recognizer* is the network that classifies crops. A *crop* is a small image of one object.
- A *detector* finds the boxes of objects in a frame. The *learnt detector* is the network that edgecaps trains for
  this.
- A *run folder* holds the trained models, their settings and samples of their data. In training and export, a *run* is
  such a folder. Elsewhere, a run is one pass of the pipeline over its sources.
- MODEL is the argument by which a command is given a run folder, an .onnx file or an .engine file.
- The *pipeline* detects, tracks and classifies the objects in each frame. The *loop* reads frames and feeds them to the
  pipeline.
- A *source* is a camera, a stream or a video file. *Camera* is also used for any source together with its options.
- A *result* holds the tracked objects and the counts of one frame. A *sink* is an object that receives every result,
  for example to write it to a file.
- A *config* is a TOML file of options, given with --config.
- A *line* counts the objects that cross it. A *zone* is an area in which objects are counted or ignored, or in which a
  meter is read. A *region* is a line or a zone.
- A *history* is the SQLite file in which `edgecaps run --history` stores counts and meter readings.
- A *framing* is the aspect ratio and the margin with which a box is cut out as a crop.
- *Class folders* are a data set with one subfolder for each class. *Unsorted* crops have no class yet.
- A *teacher* is a large pretrained detector, with which `edgecaps teach` labels video.
- A *scene* is a training picture for the learnt detector, with its boxes. It is one level of a frame's image pyramid,
  or a tile of a large level.
- The *accuracy gate* is the check that rejects an FP16 or INT8 model if it is much less accurate than the FP32 model.
- An *engine* is a model that TensorRT has compiled.
- The *head* is the recognizer's last part, which gives the class scores. A *routing* head is a capsule network, an
  *arcface* head compares an embedding with one vector for each class, and a *linear* head is a plain classifier.
- A *bundle* is a folder that installs edgecaps, its models and its config on a device.
"""
