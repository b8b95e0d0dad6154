"""The detectors, which find the boxes of objects in a frame.

Terms:

- Each value of --detector has one file here, with its options and its *factory*, the function `build`. `table.py` lists
  the files.
- An option can be given as a flag, as a key of the TOML *config* file, or as a *keyword* argument in Python.
- *Lines* and *zones* are the places in a camera's picture at which objects are counted.
- An *engine* is a model that TensorRT has compiled.
"""
