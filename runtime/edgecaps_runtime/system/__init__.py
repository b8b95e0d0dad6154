"""The machine, its files and its downloads."""
