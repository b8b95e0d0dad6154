"""Footage, which is video with ground truth in MOTChallenge format."""
