"""The options. Each is declared once, and the flags, the config file and the Python API all go through it."""
