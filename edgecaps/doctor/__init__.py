"""Checking a machine."""
