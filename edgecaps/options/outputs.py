"""The options of the outputs of `run`."""

from typing import Annotated

from pydantic import Field

from edgecaps.options.base import File, Flag, Options, Text

Show = Annotated[bool, Flag("Show the annotated video in a window. Press q to stop.")]
MaxCropsMb = Annotated[float, Field(ge=0), Flag("Stop saving crops when their folder reaches this many megabytes.")]
Token = Annotated[
    Text | None,
    Flag("The secret that the web page asks for. Serving other machines needs it.", envvar="EDGECAPS_TOKEN"),
]


class OutputOptions(Options):
    show: Show = False
    serve: Annotated[
        Text | None,
        Flag(
            "Serve /metrics, /healthz and a page for watching the cameras and drawing lines and zones.", "[HOST:]PORT"
        ),
    ] = None
    token: Token = None
    history: Annotated[
        File | None,
        Flag("Add crossings, zone visits and readings to this SQLite file, for `edgecaps report`.", "FILE.db"),
    ] = None
    max_pictures_mb: Annotated[
        float | None,
        Field(ge=0, le=10**9),
        Flag("The megabytes for pictures in the history. 0 saves none. Default: 500, or 0 with --detector face."),
    ] = None
    picture_days: Annotated[
        float, Field(gt=0, le=10**6), Flag("Delete the pictures of crossings, which may show people, after this long.")
    ] = 30
    mqtt: Annotated[
        Text | None,
        Flag(
            "Publish tracks, counts and readings to this MQTT broker: "
            "mqtt://[USER:${VARIABLE}@]HOST[:PORT][/PREFIX]. The password is read from the environment variable.",
            "URL",
        ),
    ] = None
    home_assistant: Annotated[bool, Flag("With --mqtt: show counts and readings as sensors in Home Assistant.")] = False
    events: Annotated[
        File | None, Flag("Write a line of JSON for each frame to this file. Give - for standard output.", "FILE.jsonl")
    ] = None
    tracks: Annotated[File | None, Flag("Write a row for each finished track to this CSV file.", "FILE.csv")] = None
    record: Annotated[File | None, Flag("Record the video, with its boxes, labels and counts.", "FILE.mp4")] = None
    mot: Annotated[File | None, Flag("Write the tracks as MOT ground truth. CVAT imports a .zip.", "FILE")] = None
    save_crops: Annotated[File | None, Flag("Save a few crops of each track in this folder.", "DIR")] = None
    max_crops_mb: MaxCropsMb = 500
    append: Annotated[
        bool, Flag("Add to existing --events and --tracks files. A recording whose name is taken gets a timestamp.")
    ] = False
    overwrite: Annotated[bool, Flag("Replace existing files. Otherwise they are kept under timestamped names.")] = False
    rotate_minutes: Annotated[
        float | None,
        Field(ge=0.001, le=10**6),
        Flag("Start new --events, --tracks and --record files at this interval, with a timestamp in their names."),
    ] = None
    max_disk_mb: Annotated[
        float | None,
        Field(ge=0.1, le=10**9),
        Flag(
            "Rotate the --events, --tracks and --record files, and delete the oldest to stay under this many megabytes."
        ),
    ] = None
