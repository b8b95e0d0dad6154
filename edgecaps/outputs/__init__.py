"""The outputs of `run`, with one file of options and a factory for each. `table.py` lists them."""
