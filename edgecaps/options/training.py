"""The options of training."""

from typing import Annotated, Any, Literal

from pydantic import Field

from edgecaps.options.architecture import Architecture, Head
from edgecaps.options.base import AnyCase, Flag, Options, Text
from edgecaps.options.presets import PRESETS, Preset, PresetName
from edgecaps.options.sizes import SizeRange, TypedSize, TypedSizeRange
from edgecaps_runtime.inference.metadata import object_sizes
from edgecaps_runtime.types import Shape, Size

Count = Annotated[int, Field(ge=1, lt=2**31)]
Amount = Annotated[float, Field(ge=0, lt=2**31)]
Seed = Annotated[int, Field(ge=0, lt=2**31), Flag("The random seed for training.")]
Device = Annotated[Text | None, Flag("The device to train on: cpu, cuda or cuda:N. Default: CUDA if it is available.")]

FROM_DATA: Any = None  # marks a setting whose default `choose_settings` derives from the data


def _chosen(help: str, metavar: str | None = None) -> Flag:
    """Shows no default, because the default depends on the data or on other flags."""
    return Flag(help, metavar, show_default=False)


def _research(help: str) -> Flag:
    return Flag(help, show_default=False, section="Research options")


class Settings(Options):
    """All the settings that affect the trained weights."""

    vlr: Annotated[
        TypedSizeRange,
        _chosen(
            "The size of the objects on camera in pixels (VLR, very low resolution): 8, WIDTHxHEIGHT, or a range "
            "such as 8-16. Default: chosen from DATA.",
            "SIZE",
        ),
    ] = FROM_DATA
    hr: Annotated[
        TypedSize,
        _chosen("The size of the high-resolution (HR) images that guide training. Default: by DATA and --vlr.", "SIZE"),
    ] = FROM_DATA
    channels: Literal[1, 3] = FROM_DATA
    aspect: Annotated[float | None, Field(gt=0)] = FROM_DATA  # width / height, the same for every size in a range
    smallest_share: Annotated[float, Field(gt=0, lt=1)] = FROM_DATA  # of each batch, shrunk to a range's smallest size
    frames: Annotated[
        int, Field(ge=1, le=8), _chosen("For video: stack N frames, 1/15 s apart, to show motion. Default: 4.", "N")
    ] = FROM_DATA
    keep_contrast: Annotated[bool, _chosen("Do not amplify faint crops. Default: on for video.")] = FROM_DATA
    head: Annotated[
        Head,
        AnyCase,
        Flag(
            "The classifier on top of the network. routing is a capsule network. arcface can take new classes "
            "later, with `edgecaps enroll`. linear is a plain CNN."
        ),
    ] = "routing"
    preset: Annotated[
        PresetName,
        AnyCase,
        Flag("The network and its settings. nano is smaller and faster than edge. The other two follow their papers."),
    ] = "edge"
    epochs: Annotated[Count, _chosen("The number of epochs. Default: 10 to 200, by the number of images.")] = FROM_DATA
    refit: Annotated[
        bool, _chosen("Finally train on the validation images too. Default: on for video, and for an .npz with groups.")
    ] = FROM_DATA
    batch_size: Annotated[
        Count, Field(ge=2), _chosen("The number of images in a batch. Default: 32 to 128, by the preset and the data.")
    ] = FROM_DATA
    learning_rate: Annotated[
        Amount, _research("The learning rate. Default: 0.003, or 0.001 with the directcapsnet and capsnet presets.")
    ] = 3e-3
    seed: Seed = 0
    flip: Annotated[
        bool, _chosen("Also train on mirrored images. Leave it off for digits, or classes that differ by direction.")
    ] = False
    recolor: Annotated[
        bool, _chosen("Invert images and swap their colour channels at random. Default: chosen from DATA.")
    ] = FROM_DATA
    jitter: Annotated[
        float,
        Field(ge=0, le=3),
        _chosen("The strength of the random rotations, shifts and zooms. Default: 1, or 0.6 with --flip or for video."),
    ] = FROM_DATA
    wear: Annotated[
        float,
        Field(ge=0, le=2),
        _chosen("The strength of simulated video compression on the VLR crops. Default: 1 for colour, and 0 for grey."),
    ] = FROM_DATA
    inputs: Annotated[
        Literal["both", "vlr", "hr"],
        AnyCase,
        _research("The resolutions to train on. Default: both, or vlr with --head linear or --preset capsnet."),
    ] = FROM_DATA
    direction: Annotated[
        Literal["scaled", "paper"],
        AnyCase,
        _research(
            "The form of the losses by which HR images guide training. scaled normalizes the distances, and paper "
            "sums their raw squares. Default: scaled, or paper with the directcapsnet and capsnet presets."
        ),
    ] = "scaled"
    anchor_weight: Annotated[
        Amount,
        _research(
            "The weight of the HR-anchor loss, which pulls features towards their class's HR anchor. 0 turns it off. "
            "Default: 0.1, or 0.001 with --direction paper."
        ),
    ] = 0.1
    reconstruction_weight: Annotated[
        Amount,
        _research(
            "The weight of the targeted reconstruction loss, which decodes the true class's capsule into the HR image. "
            "0 turns it off. Default: 0.1, or 0.00001 with --direction paper, or 0.001 with --preset capsnet."
        ),
    ] = 0.1
    pair_weight: Annotated[
        Amount,
        _research(
            "The weight of the loss that pulls VLR capsules to HR ones. Default: 0.5, or 0 with --direction paper."
        ),
    ] = 0.5
    routing_iterations: Annotated[
        int, Field(ge=1, le=20), _research("The rounds of dynamic routing. Default: 3, or 2 with --preset nano.")
    ] = 3
    arcface_scale: Annotated[
        Amount, _research("For --head arcface: the scale s of the logits. Default: 16, or 5 with a paper's preset.")
    ] = 16.0
    arcface_margin: Annotated[
        float,
        Field(ge=0, le=1.5),
        _research("For --head arcface: the angular margin m, in radians. Default: 0.2, or 0.1 with a paper's preset."),
    ] = 0.2

    @classmethod
    def from_record(cls, stored: dict[str, Any]) -> "Settings":
        """Does not validate, since a stored value may exceed the limits for new training."""
        values = {name: stored[name] for name in cls.model_fields}
        values["vlr"] = SizeRange.parse(values["vlr"])
        values["hr"] = Size.parse(values["hr"])
        return cls.model_construct(**values)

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
        # The convolutions do better on an enlarged crop than on a crop of a few pixels.
        smallest, largest = self.vlr
        width = min(self.hr.width, max(2 * smallest.width, largest.width))
        height = min(self.hr.height, max(2 * smallest.height, largest.height))
        return Architecture(
            trunk=self.preset,
            head=self.head,
            channels=self.channels,
            input_size=self.vlr.largest,
            working_size=self.hr if self.recipe.works_at_hr else Size(width, height),
            tames_colour=self.channels == 3 and self.wear > 0,
            averages_mirror=self.flip and self.recipe.averages_mirror,
            routing_iterations=self.routing_iterations,
            embedding_dim=self.recipe.embedding_dim,
            smallest_side=max(self.vlr.smallest) if self.vlr.is_range else None,
            frames=self.frames,
            keeps_contrast=self.keep_contrast,
        )
