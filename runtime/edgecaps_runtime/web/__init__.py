"""The HTTP server that the live page and the review pages share, and the metrics for Prometheus."""
