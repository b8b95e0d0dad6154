"""One file for each value of --detector, with its options and its factory. `table.py` lists them."""
