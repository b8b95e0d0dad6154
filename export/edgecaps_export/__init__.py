"""Export of a network to a static ONNX graph, and conversion of that graph to FP16, INT8 and TensorRT engines.

Terms:

- The *recognizer* is the network that classifies crops. A *crop* is a small image of one object.
- A model's *sizes* are the object sizes, in pixels, that it is trained for.
- An *arcface* model is a recognizer that compares a crop's embedding with one vector for each class. *Enrolment* adds
  such a vector without training.
- The *learnt detector* is the network that finds the boxes of objects in a frame. It runs on each level of an *image
  pyramid*, in which every level has half the width and height of the level before.
- The detector's output *maps* are a grid of *cells*. Each cell holds a box, and the logit that an object's centre lies
  in the cell. A *peak* is a cell whose logit is at least as high as its neighbours'.
- The *accuracy gate* is the check that rejects an FP16 or INT8 model if it is much less accurate than the FP32 model.
"""
