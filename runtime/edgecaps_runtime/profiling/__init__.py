"""Profiling: model latency, the loop's statistics, and a Jetson's power and temperature."""
