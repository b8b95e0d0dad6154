"""The history: the SQLite file in which `edgecaps run --history` stores counts and meter readings.

Terms:

- A *run* is one execution of `edgecaps run`.
- A *line* counts the objects that cross it. A *zone* is an area that counts the objects that enter it, or in which a
  meter is read.
- A *track* is one object, followed from frame to frame.
- A *crossing* is one track passing a line or entering a zone. Its *label* is the object's class.
- A *check* is a person's verdict on the picture of one crossing, given with `edgecaps review`.
- A *sink* is an object that receives the results of every frame.
"""
