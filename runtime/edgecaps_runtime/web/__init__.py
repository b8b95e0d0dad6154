"""The live page, /metrics and /healthz."""
