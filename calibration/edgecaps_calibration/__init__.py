"""Calibration sets and INT8 quantization. Never imports torch."""
