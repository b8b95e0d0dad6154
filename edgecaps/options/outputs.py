"""The options of the outputs of `run`."""

from typing import Annotated

from pydantic import Field

from edgecaps.options.base import File, Flag, Options, Text

Show = Annotated[bool, Flag("Show the annotated video in a window. Press q to stop.")]
MaxCropsMb = Annotated[float, Field(ge=0), Flag("Stop saving crops when their folder reaches this many megabytes.")]
Token = Annotated[
    Text | None,
    Flag(
        "The secret that the web page asks for. It is required to serve the page to other machines.",
        envvar="EDGECAPS_TOKEN",
    ),
]


class OutputOptions(Options):
    show: Show = False
    serve: Annotated[
        Text | None,
        Flag(
            "Serve a web page at this address, for watching the cameras and drawing lines and zones. It also serves "
            "/metrics and /healthz.",
            "[HOST:]PORT",
        ),
    ] = None
    token: Token = None
    history: Annotated[
        File | None,
        Flag(
            "Add every line crossing, zone visit and meter reading to this SQLite file, which `edgecaps report` reads.",
            "FILE.db",
        ),
    ] = None
    max_pictures_mb: Annotated[
        float | None,
        Field(ge=0, le=10**9),
        Flag(
            "The space for pictures in the history, in megabytes. 0 saves no pictures. Default: 500, or 0 with "
            "--detector face."
        ),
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
    record: Annotated[
        File | None, Flag("Record the video to this file, with boxes, labels and counts drawn on it.", "FILE.mp4")
    ] = None
    mot: Annotated[
        File | None,
        Flag(
            "Write the tracks to this file in the MOTChallenge ground-truth format. Use a .zip name to import them "
            "into CVAT.",
            "FILE",
        ),
    ] = None
    save_crops: Annotated[File | None, Flag("Save a few crops of each track in this folder.", "DIR")] = None
    max_crops_mb: MaxCropsMb = 500
    append: Annotated[
        bool,
        Flag(
            "Append to existing --events and --tracks files. A recording whose name is taken gets a timestamp in "
            "its name."
        ),
    ] = False
    overwrite: Annotated[
        bool,
        Flag("Replace output files that exist. Otherwise the old files are kept, with a timestamp in their names."),
    ] = False
    rotate_minutes: Annotated[
        float | None,
        Field(ge=0.001, le=10**6),
        Flag("Start new --events, --tracks and --record files at this interval, with a timestamp in their names."),
    ] = None
    max_disk_mb: Annotated[
        float | None,
        Field(ge=0.1, le=10**9),
        Flag(
            "Rotate the --events, --tracks and --record files, and delete the oldest to keep their total under this "
            "many megabytes."
        ),
    ] = None
