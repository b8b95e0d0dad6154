"""The page of `run --serve`: it shows the cameras, and edits their lines and zones.

Terms:

- A *run* is one execution of `edgecaps run`. Its *sources*, also called cameras, may be cameras, streams or files.
- The *config* is the run's TOML file of options. Each line and each zone is a *table* in that file.
- A *line* counts the objects that cross it. A *zone* is an area in which objects are counted or ignored, or in which a
  meter is read. A *region* is a line or a zone.
- A *result* holds the tracked objects and the counts of one frame. A *closing* result has no new frame, and only ends
  the tracks that are left when the run stops.
- A *history* is the SQLite file in which `edgecaps run --history` stores counts and meter readings.
- A *crossing* is one tracked object passing a counting line, or entering a zone.
"""
