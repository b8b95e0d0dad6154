"""Training, which turns a data set into a run folder.

Terms:

- A *run folder* holds the trained models, their settings and samples of their data. A *run* is the training that writes
  it.
- The *recognizer* is the network that classifies crops. A *crop* is a small image of one object.
- The *head* is the recognizer's last part, which gives the class scores. A *routing* head is a capsule network, an
  *arcface* head compares an embedding with one vector for each class, and a *linear* head is a plain classifier.
- A *capsule* is a vector of features that a head computes. A routing head outputs one capsule for each class, and that
  capsule's length is the class's score. An arcface head's embedding is its only capsule.
- To *enrol* a class is to add it to an arcface model without training.
- *VLR* (very low resolution) is the size of an object on camera. *HR* (high resolution) is the size of the larger copy
  of each image that guides training.
- A model's *sizes* are the object sizes, in pixels, that it is trained for.
- An *anchor* is a learnt feature vector that represents the HR images of one class.
- The *decoder* reconstructs the HR image from the head's capsules, during training only.
- *Jitter* is the random rotation, shear, zoom and shift of training images.
- A *group* is a set of related images, such as the crops of one tracked object or of one video.
- A *refit* is further training after validation, with the validation images included.
- The *threshold* is the score below which a crop is reported as unknown.
- A *teacher* is a large pretrained detector, with which `edgecaps teach` labels video.
- A *preset* is a named choice of network and training settings. The presets `directcapsnet` and `capsnet` follow *the
  papers* on DirectCapsNet and on Sabour's CapsNet.
- *Ohta et al.* is the paper "Analysis and Learning of Capsule Networks Robust for Small Image Deformation".
"""
