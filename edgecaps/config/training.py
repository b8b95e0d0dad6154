"""The options of training."""

from typing import Annotated, Any, Literal

from pydantic import Field

from edgecaps.config.architecture import Architecture, Head
from edgecaps.config.options import (
    DATA_FORMS,
    AnyCase,
    Background,
    CommandOptions,
    DataName,
    File,
    Flag,
    Last,
    Options,
    Several,
    Text,
)
from edgecaps.config.presets import PRESETS, Preset, PresetName
from edgecaps.config.sizes import SizeRange, TypedSize, TypedSizeRange
from edgecaps_runtime.inference.metadata import REJECTED, object_sizes
from edgecaps_runtime.types import Shape, Size

Count = Annotated[int, Field(ge=1, lt=2**31)]
Amount = Annotated[float, Field(ge=0, lt=2**31)]


FROM_DATA: Any = None  # The default of a setting that `choose_settings` fits to the data.


def _chosen(help: str = "", metavar: str | None = None) -> Flag:
    """A flag whose default depends on the data or on other flags."""
    return Flag(help, metavar, show_default=False)


class Settings(Options):
    """Everything that decides the weights."""

    vlr: Annotated[TypedSizeRange, _chosen("The objects' size: 8, WIDTHxHEIGHT, or a range such as 8-16.", "SIZE")] = (
        FROM_DATA
    )
    hr: Annotated[TypedSize, _chosen("The size of the images that direct training.", "SIZE")] = FROM_DATA
    channels: Literal[1, 3] = FROM_DATA
    aspect: Annotated[float | None, Field(gt=0)] = FROM_DATA  # the objects' width / height, which a range keeps
    smallest_share: Annotated[float, Field(gt=0, lt=1)] = FROM_DATA  # of each batch, with a range of sizes
    frames: Annotated[
        int, Field(ge=1, le=8), _chosen("For footage: so many frames, 1/15 s apart, are one input. Default: 4.", "N")
    ] = FROM_DATA
    keep_contrast: Annotated[bool, _chosen("Do not amplify faint crops. Default: on for footage.")] = FROM_DATA
    head: Annotated[Head, AnyCase, Flag("arcface can enroll; linear is a plain CNN.")] = "routing"
    preset: Annotated[PresetName, AnyCase, Flag("nano is smaller and faster; the others are the papers'.")] = "edge"
    epochs: Annotated[Count, _chosen()] = FROM_DATA
    refit: Annotated[
        bool, _chosen("At last, learn from the validation images too. Default: on for footage and an .npz's groups.")
    ] = FROM_DATA
    batch_size: Annotated[Count, Field(ge=2), _chosen()] = FROM_DATA
    learning_rate: Annotated[Amount, _chosen()] = 3e-3
    seed: Annotated[int, Field(ge=0, lt=2**31), Flag()] = 0
    flip: Annotated[bool, _chosen("Mirror images: for faces and vehicles, not for digits or directions.")] = False
    recolor: Annotated[bool, _chosen("Invert and swap colours. Default: judged from DATA.")] = FROM_DATA
    jitter: Annotated[
        float, Field(ge=0, le=3), _chosen("Scales turns, shifts and zooms: 1, or 0.6 with --flip or footage.")
    ] = FROM_DATA
    wear: Annotated[
        float, Field(ge=0, le=2), _chosen("Scales the codec artefacts put on VLR crops: 1 in colour, 0 in grey.")
    ] = FROM_DATA
    inputs: Annotated[
        Literal["both", "vlr", "hr"], AnyCase, _chosen("Which resolutions the network is trained on.")
    ] = FROM_DATA
    direction: Annotated[Literal["scaled", "paper"], AnyCase, _chosen("The form of the direction losses.")] = "scaled"
    anchor_weight: Annotated[Amount, _chosen("Of the HR-anchor loss; 0 turns it off.")] = 0.1
    reconstruction_weight: Annotated[Amount, _chosen("Of targeted reconstruction; 0 turns it off.")] = 0.1
    pair_weight: Annotated[Amount, _chosen("Of the pull towards the same image's HR capsules.")] = 0.5
    routing_iterations: Annotated[int, Field(ge=1, le=20), _chosen("Default: 3, or 2 on nano.")] = 3
    arcface_scale: Annotated[Amount, _chosen("ArcFace's s.")] = 16.0
    arcface_margin: Annotated[float, Field(ge=0, le=1.5), _chosen("ArcFace's m, in radians.")] = 0.2

    @classmethod
    def from_record(cls, stored: dict[str, Any]) -> "Settings":
        """As a run was trained, even where that is past a limit on what may be asked for."""
        values = {name: stored[name] for name in cls.model_fields}
        sizes: dict[str, Any] = {"vlr": SizeRange.parse(values["vlr"]), "hr": Size.parse(values["hr"])}
        return cls.model_construct(**values | sizes)

    @property
    def recipe(self) -> Preset:
        return PRESETS[self.preset]

    @property
    def sizes(self) -> list[Size]:
        return object_sizes(self.architecture().smallest_side, self.vlr.largest, self.aspect)

    @property
    def vlr_shape(self) -> Shape:
        return Shape(self.channels, self.vlr.largest.height, self.vlr.largest.width).stacked(self.frames)

    @property
    def hr_shape(self) -> Shape:
        return Shape(self.channels, self.hr.height, self.hr.width).stacked(self.frames)

    def architecture(self) -> Architecture:
        # The convolutions do better on an enlarged crop than on one of a few pixels.
        enlarged = Size(*(min(hr, max(2 * low, high)) for hr, low, high in zip(self.hr, *self.vlr, strict=True)))
        return Architecture(
            trunk=self.recipe.trunk,
            head=self.head,
            channels=self.channels,
            input_size=self.vlr.largest,
            working_size=self.hr if self.recipe.works_at_hr else enlarged,
            tames_colour=self.channels == 3 and self.wear > 0,
            averages_mirror=self.flip and self.recipe.averages_mirror,
            routing_iterations=self.routing_iterations,
            embedding_dim=self.recipe.embedding_dim,
            smallest_side=max(self.vlr.smallest) if self.vlr.is_range else None,
            frames=self.frames,
            keeps_contrast=self.keep_contrast,
        )


class TrainOptions(Settings, CommandOptions):
    takes_config = True

    data: Annotated[DataName | None, Flag(f"{DATA_FORMS} Default: digits.", "DATA", argument=True)] = None
    out: Annotated[File | None, Flag("The run folder. Default: a new one under runs/.", "DIR")] = None
    val: Annotated[DataName | None, Flag("Default: DATA's own val split, or a tenth of it.", "DATA")] = None
    background: Background = None
    last: Last = None
    device: Annotated[Text | None, Flag("cpu, cuda or cuda:N. Default: CUDA if there is one.")] = None
    resume: Annotated[bool, Flag("Go on with --out, or the newest unfinished run.")] = False
    overwrite: Annotated[bool, Flag("Replace the run in --out, once the new one is whole.")] = False

    def given_settings(self) -> dict[str, object]:
        return {name: value for name, value in self.given().items() if name in Settings.model_fields}


class TrainDetectorOptions(CommandOptions):
    data: Annotated[
        Text,
        Flag(
            "Video with MOT truth, a YOLO or COCO set; or a video or a camera, to teach itself.", "DATA", argument=True
        ),
    ]
    out: Annotated[File, Flag("The run folder to add detector.onnx to; it is made if need be.", "RUN")]
    last: Annotated[int | None, Field(ge=1), Flag("Use only the frames before this one, from 0.", "N")] = None
    self_teach: Annotated[bool, Flag("Learn from motion even if there is truth.")] = False
    crops: Annotated[File | None, Flag("Learn from motion, but not what this `collect` folder rejects.", "DIR")] = None
    reject: Annotated[Several[Text], Flag("The classes of --crops that are unwanted.", "NAME")] = [REJECTED]
    steps: Annotated[Count | None, Flag("Default: 2,000 to 5,000, by how many scenes there are.")] = None
    seed: Annotated[int, Field(ge=0, lt=2**31), Flag()] = 0
    device: Annotated[Text | None, Flag("cpu, cuda or cuda:N. Default: CUDA if there is one.")] = None
    resume: Annotated[bool, Flag("Go on with a training that was stopped.")] = False
    overwrite: Annotated[bool, Flag("Replace the folder's detector.")] = False
