"""The options of `teach`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from edgecaps.options.base import CommandOptions, File, Flag, Text
from edgecaps.options.training import Count

DEFAULT_TEACHER = "facebook/detr-resnet-50"


def _names(given: Any) -> Any:
    """Splits comma-separated names, given as one string or a list of strings, and removes duplicates."""
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise ValueError("it takes names between commas, as in car,truck")
    names = {name.strip().casefold(): name.strip() for text in texts for name in text.split(",") if name.strip()}
    if not names:
        raise ValueError("it needs a name, as in car,truck")
    return list(names.values())


class TeachOptions(CommandOptions):
    data: Annotated[
        Text, Flag("The footage to learn from: a video, a folder of videos, or a camera.", "SOURCE", argument=True)
    ]
    classes: Annotated[
        list[str],
        BeforeValidator(_names),
        Flag("The classes to learn, separated by commas. Each must be a class that the teacher knows.", "car,truck"),
    ]
    out: Annotated[File, Flag("The run folder to write the models to.", "RUN")]
    teacher: Annotated[
        Text,
        Flag(
            "The pretrained detector that labels the footage: a transformers model (a Hugging Face name or a "
            "folder), or a YOLO .onnx file.",
            "NAME",
        ),
    ] = DEFAULT_TEACHER
    last: Annotated[
        int | None,
        Field(ge=1),
        Flag("Use only the frames before frame N of each video. Frames are counted from 0.", "N"),
    ] = None
    ask: Annotated[int, Field(ge=1, le=10_000), Flag("The maximum number of frames for the teacher to label.", "N")] = (
        400
    )
    steps: Annotated[
        Count | None,
        Flag("How many steps to train the detector for. Default: up to 1,100 to 5,000, by the number of boxes."),
    ] = None
    epochs: Annotated[
        Count | None, Flag("How many epochs to train the recognizer for. Default: chosen from the number of crops.")
    ] = None
    flip: Annotated[
        bool,
        Flag("Mirror crops during training, which is the default. Use --no-flip for classes that differ by direction."),
    ] = True
    seed: Annotated[int, Field(ge=0, lt=2**31), Flag("The random seed for training.")] = 0
    device: Annotated[
        Text | None, Flag("The device to run on: cpu, cuda or cuda:N. Default: CUDA if it is available.")
    ] = None
    resume: Annotated[
        bool, Flag("Continue from where teaching stopped. Repeating the same command also continues without this flag.")
    ] = False
    overwrite: Annotated[
        bool, Flag("Replace the models in --out. The old models stay until the new ones are complete.")
    ] = False
