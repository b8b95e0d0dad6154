"""A teacher that runs a detector of the `transformers` library, from Hugging Face or from a folder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from torch.nn.utils.fusion import fuse_conv_bn_weights

from edgecaps.teaching.teacher import DEFAULT_TEACHER, UNUSED, Answer
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import content_key
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)

REVISIONS = {DEFAULT_TEACHER: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"}
SOFTMAX_SURE, SIGMOID_SURE = 0.7, 0.4  # A softmax gives higher scores than a sigmoid for each class does.
NORM_EPSILON = 1e-5  # A frozen batch norm does not state its own.


class HubTeacher:
    def __init__(self, name: str, device: torch.device) -> None:
        folder = Path(name) if Path(name).is_dir() else _downloaded(name)
        self._device = device
        try:
            with _only_errors():
                self._model = _folded(_loaded(folder).eval()).to(self._device, memory_format=torch.channels_last)
                self._processor = transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        except (OSError, ValueError, KeyError, ImportError, SafetensorError) as error:
            reason = str(error).strip().partition("\n")[0]
            advice = "It needs config.json, preprocessor_config.json and safetensors. Some need timm or torchvision."
            raise UserError(f"{name} does not load as a transformers object detector ({reason}). {advice}") from error
        labels = self._model.config.id2label
        self.classes = [str(labels.get(number, UNUSED)) for number in range(max(labels) + 1)]
        self.identity = "".join(map(content_key, sorted([*folder.glob("*.safetensors"), *folder.glob("*.json")])))
        is_softmax = self._model.config.model_type in {"detr", "yolos", "table-transformer"}
        self.takes_any_size = self._processor.size.get("shortest_edge") is not None
        self.sure = SOFTMAX_SURE if is_softmax else SIGMOID_SURE

    @torch.inference_mode()
    def __call__(self, image: Array) -> Answer:
        rgb = np.ascontiguousarray(image[..., ::-1])
        inputs = self._processor(images=rgb, do_resize=not self.takes_any_size, return_tensors="pt").to(self._device)
        outputs = self._model(**inputs)
        logits = outputs.logits[0]
        centres, sides = outputs.pred_boxes[0].chunk(2, dim=1)
        scores = logits.softmax(dim=1)[:, :-1] if logits.shape[1] > len(self.classes) else logits.sigmoid()
        fractions = torch.cat([centres - sides / 2, centres + sides / 2], dim=1).clamp(0, 1).cpu().numpy()
        return Answer(fractions * np.tile(image.shape[1::-1], 2), scores.cpu().numpy())


@contextmanager
def _only_errors() -> Iterator[None]:
    """Otherwise transformers prints a table of DETR's unused `num_batches_tracked` tensors."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def _downloaded(name: str) -> Path:
    log.info("Fetching the teacher %s, unless it is cached.", name)
    try:
        return Path(snapshot_download(name, revision=REVISIONS.get(name), allow_patterns=["*.json", "*.safetensors"]))
    except Exception as error:  # Those of the download, the cache and a bad name share no narrower base class.
        raise UserError(
            f"The teacher {name} is no folder, and cannot be downloaded from Hugging Face ({type(error).__name__}). "
            "Check its name and the network, or download it on another machine and give that folder as --teacher."
        ) from error


def _folded(model: Any) -> Any:
    """Folds each batch norm of a ResNet into its convolution, which saves two passes over the layer's output."""
    for layer in list(model.modules()):
        if type(layer).__name__ in {"ResNetConvLayer", "ResNetShortCut"}:
            convolution, norm = layer.convolution, layer.normalization
            convolution.weight, convolution.bias = fuse_conv_bn_weights(
                convolution.weight, None, norm.running_mean, norm.running_var, NORM_EPSILON, norm.weight, norm.bias
            )
            layer.normalization = torch.nn.Identity()
    return model


def _loaded(folder: Path) -> Any:
    stored, _ = transformers.PretrainedConfig.get_config_dict(folder)
    options = {}
    has_timm_resnet = stored.get("backbone") == "resnet50" and stored.get("use_timm_backbone", True)
    if stored.get("model_type") == "detr" and has_timm_resnet and not stored.get("dilation"):
        # The same ResNet in transformers avoids a dependency on timm and torchvision.
        resnet = transformers.ResNetConfig(out_features=["stage4"])
        settings = stored | {"backbone": None, "use_timm_backbone": False, "backbone_config": resnet}
        options = {"config": transformers.DetrConfig(**settings), "key_mapping": _names_from_timm()}
    model, loading = transformers.AutoModelForObjectDetection.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, output_loading_info=True, **options
    )
    if loading["missing_keys"]:
        raise ValueError(f"its weights lack {min(loading['missing_keys'])}")
    return model


def _names_from_timm() -> dict[str, str]:
    """Maps patterns of a ResNet-50's weights in timm to their names in transformers."""
    in_block = {r"downsample\.0": "shortcut.convolution", r"downsample\.1": "shortcut.normalization"}
    in_block |= {f"conv{layer + 1}": f"layer.{layer}.convolution" for layer in range(3)}
    in_block |= {f"bn{layer + 1}": f"layer.{layer}.normalization" for layer in range(3)}
    names = {
        r"model\.conv1\.": "model.embedder.embedder.convolution.",
        r"model\.bn1\.": "model.embedder.embedder.normalization.",
    }
    for stage, blocks in enumerate((3, 4, 6, 3)):
        for block in range(blocks):
            for old, new in in_block.items():
                pattern = rf"model\.layer{stage + 1}\.{block}\.{old}\."
                names[pattern] = f"model.encoder.stages.{stage}.layers.{block}.{new}."
    return names
