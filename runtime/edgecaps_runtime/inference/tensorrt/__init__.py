"""Engines on NVIDIA's GPUs."""
