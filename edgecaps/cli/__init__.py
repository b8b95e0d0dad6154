"""The command line.

Each command parses its options, calls the API and prints the result. A command imports its API module only when it
runs, which keeps the start fast.

Terms:

- The *recognizer* is the network that classifies crops. A *crop* is a small image of one object.
- A *detector* finds the boxes of objects in a frame.
- A *run folder* holds the trained models, their settings and samples of their data.
- A *config* is a TOML file of options, given with --config.
- A *line* counts the objects that cross it. A *zone* is an area in which objects are counted or ignored, or in which a
  meter is read. A *region* is a line or a zone.
- A *history* is the SQLite file in which `edgecaps run --history` stores counts and meter readings.
- A *partial result* is what a command finished although some of its input was damaged.
"""
