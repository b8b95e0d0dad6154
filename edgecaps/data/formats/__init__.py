"""A reader for each form of data."""
