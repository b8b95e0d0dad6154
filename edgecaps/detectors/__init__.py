"""The detectors, with one file of options and a factory for each value of --detector. `table.py` lists them."""
