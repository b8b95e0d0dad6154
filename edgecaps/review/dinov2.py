"""An embedder that uses DINOv2 (Oquab et al., 2023). It needs the pip extra edgecaps[teach]."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download

from edgecaps.review.embeddings import DEFAULT_EMBEDDER
from edgecaps_runtime.imaging.images import shrink
from edgecaps_runtime.system.files import content_key
from edgecaps_runtime.types import Array, Shape

REVISIONS = {DEFAULT_EMBEDDER: "ed25f3a31f01632728cabb09d1542f84ab7b0056"}
SHAPE = Shape(3, 112, 112)  # Half of DINOv2's usual side takes a quarter of the time, and few crops are larger.
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Dinov2:
    def __init__(self, name: str) -> None:
        """`name` is a folder, or the name of a model on Hugging Face."""
        wanted = {"revision": REVISIONS.get(name), "allow_patterns": ["config.json", "*.safetensors"]}
        folder = name if Path(name).is_dir() else snapshot_download(name, **wanted)
        transformers.logging.disable_progress_bar()
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._model = transformers.AutoModel.from_pretrained(folder, use_safetensors=True, trust_remote_code=False)
        self._model.eval().to(self._device)
        self.identity = "".join(map(content_key, sorted(Path(folder).glob("*.safetensors"))))

    @torch.inference_mode()
    def __call__(self, images: Sequence[Array]) -> Array:
        """Returns a row for each image: the class token, then the mean of the patch tokens, each of unit length."""
        pixels = (np.array([shrink(image, SHAPE) for image in images]) / 255 - MEAN) / DEVIATION
        tokens = self._model(torch.tensor(pixels).float().permute(0, 3, 1, 2).to(self._device)).last_hidden_state
        parts = [torch.nn.functional.normalize(part) for part in (tokens[:, 0], tokens[:, 1:].mean(dim=1))]
        return torch.cat(parts, dim=1).cpu().numpy()
