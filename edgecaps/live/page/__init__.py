"""The page of `run --serve`: it shows the cameras, and edits their lines and zones."""
