"""Training the learnt detector, the small network that finds the boxes of objects in a frame."""
