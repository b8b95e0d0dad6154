"""Faces, with YuNet."""
