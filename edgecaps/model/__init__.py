"""The networks and their losses, in torch.

Terms:

- The *recognizer* is the network that classifies crops. A *crop* is a small image of one object.
- The recognizer's *trunk* is its convolutions. The last of them, the *primary* convolution, gives the values of the
  primary capsules.
- The *head* is the recognizer's last part, which gives the class scores. A *routing* head is a capsule network, an
  *arcface* head compares an embedding with one vector for each class, and a *linear* head is a plain classifier.
- To *enrol* a class is to add it to an arcface model without training.
- *VLR* (very low resolution) is the size of an object on camera. *HR* (high resolution) is the size of the larger copy
  of each image that guides training.
- The *working size* is the size to which both VLR and HR images are resized before the trunk.
- An *anchor* is a learnt feature vector that represents the HR images of one class.
- A *preset* is a named choice of network and training settings.
- The *learnt detector* is the network that finds the boxes of objects in a frame.
- The learnt detector's output *maps* are a grid of *cells*, each CELL pixels wide. Each cell holds a box, and the logit
  that an object's centre lies in the cell.
- *DirectCapsNet* is the paper "Dual Directed Capsule Network for Very Low Resolution Image Recognition".
- *Ohta et al.* is the paper "Analysis and Learning of Capsule Networks Robust for Small Image Deformation".
"""
