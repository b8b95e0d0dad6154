"""The detector that `train-detector` makes."""
