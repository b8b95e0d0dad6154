"""The outputs of `edgecaps run`, such as files, a window or MQTT.

Terms:

- Each output has one file here, with its options and its *factory*, the function that opens its sinks. `table.py` lists
  the files.
- A *sink* is an object that receives the tracked objects and the counts of every frame.
- A *source* is a camera, a stream or a video file.
- A *track* is one object, followed from frame to frame. A *crop* is a small image of that object.
- A *crossing* is a track passing a counting line, and a *zone visit* is a track's stay in a marked area. A *reading* is
  the value that a meter shows.
- The *history* is the SQLite file of --history, and the *live page* is the web page of --serve.
- A *config* is a TOML file of options, given with --config.
"""
