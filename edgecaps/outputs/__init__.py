"""One file for each output of `run`, with its options and its factory. `table.py` lists them."""
