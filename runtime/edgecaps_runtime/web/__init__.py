"""The live page, /metrics and /healthz, and the server that the review page shares."""
