"""The options of training."""

from typing import Annotated, Any, Literal

from pydantic import Field

from edgecaps.options.architecture import Architecture, Head
from edgecaps.options.base import (
    AnyCase,
    CommandOptions,
    File,
    Flag,
    Options,
    Several,
    Text,
)
from edgecaps.options.presets import PRESETS, Preset, PresetName
from edgecaps.options.sizes import SizeRange, TypedSize, TypedSizeRange
from edgecaps_runtime.inference.metadata import REJECTED, object_sizes
from edgecaps_runtime.types import Shape, Size

Count = Annotated[int, Field(ge=1, lt=2**31)]
Amount = Annotated[float, Field(ge=0, lt=2**31)]


# This marks a setting whose default `choose_settings` derives from the data.
FROM_DATA: Any = None


def _chosen(help: str = "", metavar: str | None = None) -> Flag:
    """Returns a flag that shows no default, because its default depends on the data or on other flags."""
    return Flag(help, metavar, show_default=False)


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
        _chosen(
            "The size in pixels of the high-resolution (HR) copies of the images, which guide training. Default: "
            "chosen from DATA and --vlr.",
            "SIZE",
        ),
    ] = FROM_DATA
    channels: Literal[1, 3] = FROM_DATA
    # This is the objects' width divided by their height. Every size in a range keeps this shape.
    aspect: Annotated[float | None, Field(gt=0)] = FROM_DATA
    # With a range of sizes, this share of each batch is shrunk to the smallest size.
    smallest_share: Annotated[float, Field(gt=0, lt=1)] = FROM_DATA
    frames: Annotated[
        int,
        Field(ge=1, le=8),
        _chosen(
            "For video: stack N frames, 1/15 s apart, into one input, so that the model sees motion. Default: 4.", "N"
        ),
    ] = FROM_DATA
    keep_contrast: Annotated[bool, _chosen("Do not amplify the contrast of faint crops. Default: on for video.")] = (
        FROM_DATA
    )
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
        Flag(
            "The network and its training settings. nano is smaller and faster than edge. directcapsnet and capsnet "
            "follow the papers of those names."
        ),
    ] = "edge"
    epochs: Annotated[
        Count, _chosen("How many epochs to train for. Default: 10 to 200, depending on the number of images.")
    ] = FROM_DATA
    refit: Annotated[
        bool,
        _chosen(
            "After validation, train further with the validation images included. Default: on for video, and for an "
            ".npz file that has groups."
        ),
    ] = FROM_DATA
    batch_size: Annotated[
        Count,
        Field(ge=2),
        _chosen("The number of images in a training batch. Default: 32 to 128, depending on the preset and the data."),
    ] = FROM_DATA
    learning_rate: Annotated[
        Amount,
        _chosen("The optimizer's learning rate. Default: 0.003, or 0.001 with the directcapsnet and capsnet presets."),
    ] = 3e-3
    seed: Annotated[int, Field(ge=0, lt=2**31), Flag("The random seed for training.")] = 0
    flip: Annotated[
        bool,
        _chosen(
            "Also train on mirrored images. This suits faces and vehicles, but not digits or classes that differ by "
            "direction. Default: off."
        ),
    ] = False
    recolor: Annotated[
        bool,
        _chosen("Randomly invert images and swap their colour channels during training. Default: chosen from DATA."),
    ] = FROM_DATA
    jitter: Annotated[
        float,
        Field(ge=0, le=3),
        _chosen(
            "The strength of the random rotations, shifts and zooms in training. Default: 1, or 0.6 with --flip or "
            "for video."
        ),
    ] = FROM_DATA
    wear: Annotated[
        float,
        Field(ge=0, le=2),
        _chosen(
            "The strength of the simulated video compression artefacts on the low-resolution crops. Default: 1 for "
            "colour images, and 0 for grey ones."
        ),
    ] = FROM_DATA
    inputs: Annotated[
        Literal["both", "vlr", "hr"],
        AnyCase,
        _chosen(
            "Train on the low-resolution images (vlr), the high-resolution ones (hr), or both. Default: both, or "
            "vlr with --head linear or --preset capsnet."
        ),
    ] = FROM_DATA
    direction: Annotated[
        Literal["scaled", "paper"],
        AnyCase,
        _chosen(
            "The form of the losses by which high-resolution images guide training. scaled normalizes the "
            "distances, and paper sums raw squared distances. Default: scaled, or paper with the directcapsnet and "
            "capsnet presets."
        ),
    ] = "scaled"
    anchor_weight: Annotated[
        Amount,
        _chosen(
            "The weight of the HR-anchor loss, which pulls features towards their class's high-resolution anchor. 0 "
            "turns it off. Default: 0.1, or 0.001 with --direction paper."
        ),
    ] = 0.1
    reconstruction_weight: Annotated[
        Amount,
        _chosen(
            "The weight of the targeted reconstruction loss, which decodes the true class's capsule into the "
            "high-resolution image. 0 turns it off. Default: 0.1, or 0.00001 with --direction paper, or 0.001 with "
            "--preset capsnet."
        ),
    ] = 0.1
    pair_weight: Annotated[
        Amount,
        _chosen(
            "The weight of the loss that pulls an image's low-resolution capsules towards its high-resolution "
            "capsules. Default: 0.5, or 0 with --direction paper."
        ),
    ] = 0.5
    routing_iterations: Annotated[
        int,
        Field(ge=1, le=20),
        _chosen("The number of dynamic routing iterations between capsules. Default: 3, or 2 with --preset nano."),
    ] = 3
    arcface_scale: Annotated[
        Amount,
        _chosen(
            "For --head arcface: the scale s of the logits. Default: 16, or 5 with the directcapsnet and capsnet "
            "presets."
        ),
    ] = 16.0
    arcface_margin: Annotated[
        float,
        Field(ge=0, le=1.5),
        _chosen(
            "For --head arcface: the angular margin m, in radians. Default: 0.2, or 0.1 with the directcapsnet and "
            "capsnet presets."
        ),
    ] = 0.2

    @classmethod
    def from_record(cls, stored: dict[str, Any]) -> "Settings":
        """Returns the settings that a run was trained with.

        They are not validated, since a stored value may exceed the limits for new runs.
        """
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
        # The convolutions do better on an enlarged crop than on a crop of a few pixels.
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
