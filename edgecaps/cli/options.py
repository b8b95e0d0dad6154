"""Arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from edgecaps.cli.config import load_config

_MODEL = "A run folder, an .onnx or an .engine."
DATA_FORMS = "Class folders, a CSV, an .npz, SVHN's .mat, IDX, YOLO, COCO, or digits, svhn or mnist."

Model = Annotated[Path, Argument(metavar="MODEL", help=_MODEL)]
NewestModel = Annotated[Path | None, Argument(metavar="MODEL", help=f"{_MODEL} Default: the newest under runs/.")]
Data = Annotated[str, Argument(metavar="DATA", help=DATA_FORMS)]
Json = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write one self-contained page.")]
Config = Annotated[
    Path | None, Option(metavar="FILE.toml", callback=load_config, is_eager=True, help="Read flags from a file.")
]
Backend = Annotated[
    Literal["auto", "tensorrt", "onnxruntime"], Option(help="What runs an .onnx; auto takes TensorRT if it can.")
]
Background = Annotated[
    str | None, Option(metavar="NAME", help="For YOLO and COCO: add this class, cut from where there is no box.")
]

Sources = Annotated[
    list[str] | None,
    Option(
        "--source",
        metavar="SOURCE",
        help="A camera index, /dev/videoN, csi://N, an rtsp:// or http:// address, a GStreamer pipeline, "
        "a video or a folder of frames. Repeat for several.",
    ),
]
Detector = Annotated[Literal["motion", "face", "glyphs", "fixed"], Option(help="How regions are found.")]
DetectorModel = Annotated[Path | None, Option(metavar="FILE", help="YuNet's .onnx; else it is downloaded once.")]
Boxes = Annotated[list[str] | None, Option("--box", metavar="X1,Y1,X2,Y2", help="A box for --detector fixed.")]
Threshold = Annotated[
    float | None, Option(min=0, max=1, help="Unknown below this score; 0 turns that off. Default: the model's.")
]
MaxFrames = Annotated[int | None, Option(min=1, help="Stop after so many frames in all.")]
Show = Annotated[bool, Option("--show/--no-show", help="Open a window; q closes it.")]
MaxCropsMb = Annotated[float, Option(min=0, help="Stop saving crops when their folder is this large.")]
