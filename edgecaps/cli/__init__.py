"""The command line.

Each command parses its options, calls the API and prints the result. A command imports its API module only when it
runs, which keeps the start fast.
"""
