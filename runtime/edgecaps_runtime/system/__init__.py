"""Helpers that deal with the machine, its files and its downloads."""
