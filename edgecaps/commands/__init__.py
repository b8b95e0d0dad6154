"""One file for each command: its flags, its work and its printing."""
