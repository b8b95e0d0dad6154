"""File formats that both the sinks and training use."""
