"""The camera loop, put together from options: its models, detectors, outputs and page."""
