"""Video with MOTChallenge truth."""
