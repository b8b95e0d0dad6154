"""Embedding each track's sharpest crop with a pretrained network, in the background and only once."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Protocol

import numpy as np

from edgecaps.review.cards import Card
from edgecaps.review.folder import ReviewFolder
from edgecaps.review.views import sharpest_view
from edgecaps_runtime.system.files import sha256
from edgecaps_runtime.system.machine import cache_folder
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)

BATCH = 16


class Embedder(Protocol):
    identity: str  # It changes with the network's weights.

    def __call__(self, images: Sequence[Array]) -> Array: ...


class Embeddings:
    def __init__(self, folder: ReviewFolder, lock: threading.Lock, load: Callable[[], Embedder]) -> None:
        """Whoever changes the folder, or reads `vectors`, holds the `lock`."""
        self.vectors: dict[int, Array] = {}  # There is one for each card's serial number.
        self.problem: str | None = None
        self._folder, self._lock, self._load = folder, lock, load
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, name="embeddings", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join(10)  # A download is not waited for.

    def _work(self) -> None:
        try:
            embed = self._load()
            cache_folder().mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(cache_folder() / "embeddings.db", 60)) as cache:
                cache.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)")
                self._keep_up(embed, cache)
        except Exception as error:  # The errors of the network, of transformers and of the cache share no other base.
            reason = str(error).strip().partition("\n")[0][:200]
            self.problem = f"The pretrained network failed ({type(error).__name__}: {reason})."
            log.warning("%s Guesses come from the pixels. Check the network, or give --embedder FOLDER.", self.problem)

    def _keep_up(self, embed: Embedder, cache: sqlite3.Connection) -> None:
        """Tracks that have an answer come first, since nothing can be learnt from them before that."""
        rng = np.random.default_rng(0)
        while not self._stop.is_set():
            with self._lock:
                waiting = [card for card in self._folder.cards.values() if card.serial not in self.vectors]
                turns = np.argsort(rng.random(len(waiting)) - [card.is_answered for card in waiting])
                batch = [waiting[turn] for turn in turns[:BATCH]]
                images = [sharpest_view(self._folder, card) for card in batch]
            if batch:
                self._add(batch, _cached(embed, cache, images))
            else:
                self._stop.wait(0.5)

    def _add(self, cards: Sequence[Card], vectors: Sequence[Array]) -> None:
        with self._lock:
            self.vectors |= {card.serial: vector for card, vector in zip(cards, vectors, strict=True)}


def _cached(embed: Embedder, cache: sqlite3.Connection, images: Sequence[Array]) -> list[Array]:
    """The cache goes by a crop's pixels, so it still holds after tracks have been moved or copied."""
    keys = [sha256(f"{embed.identity} {image.shape}".encode() + image.tobytes()) for image in images]
    stored = dict(cache.execute(f"SELECT * FROM vectors WHERE key IN ({', '.join('?' * len(keys))})", keys))
    if new := {key: image for key, image in zip(keys, images, strict=True) if key not in stored}:
        stored |= {key: row.astype(np.float16).tobytes() for key, row in zip(new, embed([*new.values()]), strict=True)}
        with suppress(sqlite3.Error), cache:  # On a full disk, they are only embedded again at the next start.
            cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", [(key, stored[key]) for key in new])
    return [np.frombuffer(stored[key], np.float16) for key in keys]
