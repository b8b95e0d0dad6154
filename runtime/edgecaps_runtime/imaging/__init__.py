"""Reading and cropping images, and arithmetic on boxes. Every stage of the pipeline may import this package.

The modules of this folder use these terms:

- A frame is one picture of a video, in BGR. A box is a rectangle in a frame, as x1, y1, x2, y2.
- A detector finds the boxes of objects. The model is the neural network that classifies those objects.
- A crop is the part of a frame around one box, resized to the model's input.
- A framing is the set of settings that decide how a crop is cut around a box, such as its margin and aspect ratio.
- A region is the rectangle that a crop shows. Its window is the rectangle of whole pixels that is read from the frame.
- A mark is a shape on a plain background, such as a printed digit.
- Ink is the pixels of a mark, whether dark or light. The ground is the colour of the background around the mark.
- A kernel is a function that Numba compiles for the CPU, unless a comment speaks of a convolution kernel.
"""
