"""The learnt detector, which runs the neural network that the command `train-detector` makes."""
