"""Data sets in every form that users bring, through one reader."""
