"""Boxes, lines and counts, drawn on a frame."""
