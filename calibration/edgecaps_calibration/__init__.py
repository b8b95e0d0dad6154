"""Calibration sets and INT8 quantization. This package never imports torch."""
