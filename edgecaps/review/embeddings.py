"""The embeddings of each track's sharpest crop, which a pretrained network computes in the background and caches."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Protocol

import numpy as np

from edgecaps.review.features import sharpest_crop
from edgecaps.review.folder import ReviewFolder
from edgecaps_runtime.system.files import sha256
from edgecaps_runtime.system.machine import cache_folder
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)

BATCH = 16
DEFAULT_EMBEDDER = "facebook/dinov2-small"
PIXELS = "pixels"


class Embedder(Protocol):
    identity: str  # changes when the network's weights do

    def __call__(self, images: Sequence[Array]) -> Array: ...


class Embeddings:
    def __init__(self, folder: ReviewFolder, lock: threading.Lock, load: Callable[[], Embedder]) -> None:
        """Starts the background thread. Callers must hold `lock` while they change the folder or read `vectors`."""
        self.vectors: dict[int, Array] = {}  # by the card's serial number
        self.problem: str | None = None
        self._folder = folder
        self._lock = lock
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, args=[load], name="embeddings", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join(10)  # The timeout avoids waiting for a download to finish.

    def _work(self, load: Callable[[], Embedder]) -> None:
        try:
            embed = load()
            cache_folder().mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(cache_folder() / "embeddings.db", 60)) as cache:
                cache.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)")
                self._embed_new_cards(embed, cache)
        except Exception as error:  # The download, transformers and the cache have no narrower class in common.
            reason = str(error).strip().partition("\n")[0][:200]
            self.problem = f"The pretrained network failed ({type(error).__name__}: {reason})."
            log.warning("%s Guesses come from the pixels. Check the network, or give --embedder FOLDER.", self.problem)

    def _embed_new_cards(self, embed: Embedder, cache: sqlite3.Connection) -> None:
        rng = np.random.default_rng(0)
        while not self._stop.is_set():
            with self._lock:
                waiting = [card for card in self._folder.cards.values() if card.serial not in self.vectors]
                # Answered tracks come first, since the learner cannot use an answer until its track is embedded.
                turns = np.argsort(rng.random(len(waiting)) - [card.is_answered for card in waiting])
                batch = [waiting[turn] for turn in turns[:BATCH]]
                images = [sharpest_crop(self._folder, card) for card in batch]
            if batch:
                vectors = _cached(embed, cache, images)
                with self._lock:
                    self.vectors |= {card.serial: vector for card, vector in zip(batch, vectors, strict=True)}
            else:
                self._stop.wait(0.5)


def _cached(embed: Embedder, cache: sqlite3.Connection, images: Sequence[Array]) -> list[Array]:
    """Embeds what is not cached. The key is a hash of the pixels, so it stays valid when a track is moved or copied."""
    keys = [sha256(f"{embed.identity} {image.shape}".encode() + image.tobytes()) for image in images]
    stored = dict(cache.execute(f"SELECT * FROM vectors WHERE key IN ({', '.join('?' * len(keys))})", keys))
    if new := {key: image for key, image in zip(keys, images, strict=True) if key not in stored}:
        vectors = embed(list(new.values()))
        stored |= {key: vector.astype(np.float16).tobytes() for key, vector in zip(new, vectors, strict=True)}
        with suppress(sqlite3.Error), cache:  # If the disk is full, these crops are embedded again at the next start.
            cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", [(key, stored[key]) for key in new])
    return [np.frombuffer(stored[key], np.float16) for key in keys]
