"""Adding and removing the classes of an arcface model, by editing its matrix of class vectors."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import replace

import numpy as np
import onnx
from onnx import numpy_helper

from edgecaps_calibration.sets import CropSet
from edgecaps_export.graphs import CLASS_VECTORS, describe, info_of, on_cpu
from edgecaps_export.portability import check_portable
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.inference.metadata import EMBEDDING, SCORES


def check_enrollable(model: onnx.ModelProto) -> None:
    head = info_of(model).head
    if head != "arcface":
        raise UserError(
            f"This model has a {head} head, whose classes are fixed by training. "
            "Add the images to your data and train again, or train with --head arcface to enroll later."
        )


def enroll(model: onnx.ModelProto, newcomers: CropSet | None, remove: Collection[str] = ()) -> onnx.ModelProto:
    """Returns a copy of the model without the classes in `remove`, and with a new class for each label of `newcomers`.

    A new class's vector is the normalized mean embedding of its crops, over all of the model's sizes.
    """
    check_enrollable(model)
    info = info_of(model)
    edited = deepcopy(model)
    matrix = next(tensor for tensor in edited.graph.initializer if tensor.name == CLASS_VECTORS)
    vectors = dict(zip(info.classes, numpy_helper.to_array(matrix).T, strict=True))
    if missing := [name for name in remove if name not in vectors]:
        raise UserError(f"The model has no class {some(missing)} to remove. It has: {some(list(vectors), 20)}.")
    vectors = {name: vector for name, vector in vectors.items() if name not in remove}
    if newcomers and newcomers.labels is not None:
        names = list(dict.fromkeys(newcomers.labels.tolist()))
        if taken := [name for name in names if name in vectors]:
            raise UserError(f"The model already knows {some(taken)}. To replace a class, also name it with --remove.")
        recognizer = on_cpu(model)
        sized = (newcomers.at_sizes([size], recognizer.crop_shape) for size in recognizer.sizes)
        embeddings = np.mean([recognizer.output(EMBEDDING, crop_set.crops) for crop_set in sized], axis=0)
        for name in names:
            mean = embeddings[newcomers.labels == name].mean(axis=0)
            vectors[name] = mean / np.linalg.norm(mean)
    if not vectors:
        raise UserError("That would leave the model with no classes. Keep or enroll at least one.")
    matrix.CopyFrom(numpy_helper.from_array(np.stack(list(vectors.values()), axis=1), CLASS_VECTORS))
    scores = next(output for output in edited.graph.output if output.name == SCORES)
    scores.type.tensor_type.shape.dim[1].dim_value = len(vectors)
    del edited.graph.value_info[:]  # The inferred shapes still hold the old number of classes.
    describe(edited, replace(info, classes=tuple(vectors)))
    check_portable(edited)
    return edited
