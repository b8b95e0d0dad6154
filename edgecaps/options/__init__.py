"""The options of every command. Each option is declared once, for the flags, the config file and the Python API."""
