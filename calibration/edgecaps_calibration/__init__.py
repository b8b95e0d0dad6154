"""Calibration sets and INT8 quantization. This package never imports torch.

Terms:

- A *crop* is a small image of one object, which is what the model classifies.
- A *calibration set* is a sample of crops from which quantization measures the range of each activation.
- A model's *sizes* are the object sizes, in pixels, that it is trained for.
"""
