"""The options of `teach`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from edgecaps.config.options import CommandOptions, File, Flag, Text
from edgecaps.config.training import Count

DEFAULT_TEACHER = "facebook/detr-resnet-50"


def _names(given: Any) -> Any:
    """Names come between commas, in one text or in several."""
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise ValueError("it takes names between commas, as in car,truck")
    names = {name.strip().casefold(): name.strip() for text in texts for name in text.split(",") if name.strip()}
    if not names:
        raise ValueError("it needs a name, as in car,truck")
    return list(names.values())


class TeachOptions(CommandOptions):
    data: Annotated[Text, Flag("A video, a folder of them, or a camera.", "SOURCE", argument=True)]
    classes: Annotated[list[str], BeforeValidator(_names), Flag("What to find, by the teacher's names.", "car,truck")]
    out: Annotated[File, Flag("The run folder.", "RUN")]
    teacher: Annotated[
        Text, Flag("A transformers detector, by its name on Hugging Face or its folder; or a YOLO's .onnx.", "NAME")
    ] = DEFAULT_TEACHER
    last: Annotated[int | None, Field(ge=1), Flag("Use only each video's frames before this one, from 0.", "N")] = None
    ask: Annotated[int, Field(ge=1, le=10_000), Flag("The most frames that the teacher is shown.", "N")] = 400
    steps: Annotated[Count | None, Flag("Of the detector's training. Default: 4,000 to 7,000, by its boxes.")] = None
    epochs: Annotated[Count | None, Flag("Of the recognizer's training. Default: by how many crops there are.")] = None
    flip: Annotated[bool, Flag("Mirror crops in training. Turn it off for classes that are directions.")] = True
    seed: Annotated[int, Field(ge=0, lt=2**31), Flag()] = 0
    device: Annotated[Text | None, Flag("cpu, cuda or cuda:N. Default: CUDA if there is one.")] = None
    resume: Annotated[bool, Flag("Go on where it stopped, which the same command also does without this.")] = False
    overwrite: Annotated[bool, Flag("Replace the models in --out, once the new ones are whole.")] = False
