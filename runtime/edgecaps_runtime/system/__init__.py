"""The machine, its files and processes, and the addresses and downloads that it reaches."""
