"""The command line, which turns each command's options into flags."""
