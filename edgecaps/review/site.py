"""The review page's routes. A request can only name cards that were listed, and never a file path."""

import json
import math
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, render_template, request
from PIL import Image
from pydantic import BaseModel

from edgecaps.review.cards import Card
from edgecaps.review.classes import Classes
from edgecaps.review.embeddings import Embedder, Embeddings
from edgecaps.review.features import CardFeatures
from edgecaps.review.folder import ReviewFolder
from edgecaps.review.order import Order
from edgecaps.review.steps import Step, Steps
from edgecaps.review.suggestions import Suggestions
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.formats.crop_folder import BOX_KEY
from edgecaps_runtime.imaging.crop_files import OVERVIEW, REJECTED, UNSORTED
from edgecaps_runtime.imaging.images import DamagedImage, encode_png, read_image
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.system.files import unescaped_name
from edgecaps_runtime.web.server import new_app, plain, unframed

THIN = 20  # The page marks a class with fewer tracks as needing more.
MAX_PLACES_SHOWN = 6
# A view is the set of cards that the page lists, usually a class folder's. This one has all accepted guesses.
GUESSED = "/guessed"  # No folder's name has a slash.


class _Labels(BaseModel):
    labels: dict[str, str]


class _Cards(BaseModel):
    cards: list[str]
    shown: dict[str, str] = {}  # the guesses that the page shows. The server's may have changed since.


class _Split(BaseModel):
    card: str
    crop: str


class _Class(BaseModel):
    label: str


class _Renaming(_Class):
    to: str


class _Undo(BaseModel):
    step: str


class ReviewSite:
    def __init__(
        self,
        folder: ReviewFolder,
        recognizer: Recognizer | None = None,
        load_embedder: Callable[[], Embedder] | None = None,
        seed: int | None = None,
    ) -> None:
        features = CardFeatures(folder, recognizer)
        self._folder = folder
        self._lock = threading.Lock()
        self._classes = Classes(folder.path, recognizer.classes if recognizer else ())
        self._order = Order(features)
        self._steps = Steps(folder, self._classes)
        self._embeddings = Embeddings(folder, self._lock, load_embedder) if load_embedder else None
        self._suggestions = Suggestions(folder, self._classes, features, self._embeddings, seed)

    def app(self) -> Flask:
        app = new_app(__package__)
        app.add_url_rule("/", view_func=self._page)
        app.add_url_rule("/cards.json", view_func=self._cards)
        app.add_url_rule("/ping", "ping", lambda: plain("ok"))
        app.add_url_rule("/ids.json", view_func=self._ids)
        app.add_url_rule("/crop.png", view_func=self._crop)
        app.add_url_rule("/frame.jpg", view_func=self._overview)
        app.add_url_rule("/undo", view_func=self._undo, methods=["POST"])
        changes = "/<any(label, accept, split, classes, rename):change>"
        app.add_url_rule(changes, view_func=self._change, methods=["POST"])
        app.register_error_handler(OSError, _file_error)
        return app

    def close(self) -> None:
        if self._embeddings:
            self._embeddings.close()

    def _page(self) -> Response:
        with self._lock:  # `collect` may have saved more tracks.
            self._folder.scan()
            self._order.update()
        title = str(self._folder.path).encode(errors="replace").decode()
        page = render_template("review.html", title=title, unsorted=UNSORTED, rejected=REJECTED, guessed=GUESSED)
        return unframed(page)

    def _in_view(self) -> list[Card]:
        view = request.args.get("label", UNSORTED)
        cards = self._folder.cards.values()
        return self._order.sorted(card for card in cards if (card.is_guess if view == GUESSED else card.label == view))

    def _ids(self) -> list[str]:
        with self._lock:
            return [card.id for card in self._in_view()]

    def _cards(self) -> dict[str, Any]:
        """Returns the page's state and the cards in view, beginning with the card to ask about if there is one."""
        with self._lock:
            cards = self._in_view()
            question = self._question(cards)
            shown = [question, *(card for card in cards if card is not question)] if question else cards
            counts = Counter(card.label for card in self._folder.cards.values())
            classes = self._classes.listed()
            return {
                "classes": [_described_class(label, key, counts[label]) for label, key in classes.items()],
                "unsorted": counts[UNSORTED],
                "rejected": counts[REJECTED],
                "guessed": sum(card.is_guess for card in self._folder.cards.values()),
                "cards": list(map(self._described, shown[: request.args.get("count", 100, int)])),
                "in_view": len(cards),
                "question": question and question.id,
                "progress": self._suggestions.progress(),
                "has_frame": self._has_overview(),
            }

    def _question(self, cards: list[Card]) -> Card | None:
        """The page can pass a card's id as `question`, to keep that card first."""
        if request.args.get("label", UNSORTED) not in (UNSORTED, GUESSED):
            return None
        kept = self._folder.cards.get(request.args.get("question", ""))
        return kept if any(card is kept for card in cards) else self._suggestions.question(cards)

    def _described(self, card: Card) -> dict[str, Any]:
        guess = self._suggestions.guess(card)
        stride = math.ceil(len(card.crops) / MAX_PLACES_SHOWN)
        places = [_place(self._folder.path, card.id, crop) for crop in card.crops[::stride]]
        return {
            "id": card.id,
            "label": card.label,
            "is_guess": card.is_guess,
            "crops": card.crops,
            "places": list(filter(None, places)),
            "guess": guess and guess._asdict() | {"name": unescaped_name(guess.label)},
        }

    def _crop(self) -> Response:
        card = self._folder.cards.get(request.args.get("card", ""))
        crop = request.args.get("crop", "")
        if card and crop in card.crops:
            with suppress(DamagedImage):
                return Response(encode_png(read_image(self._folder.file(card, crop))), mimetype="image/png")
        return plain("Not found", HTTPStatus.NOT_FOUND)

    def _has_overview(self) -> bool:
        path = self._folder.path / OVERVIEW
        return path.is_file() and not path.is_symlink()

    def _overview(self) -> Response:
        if not self._has_overview():
            abort(HTTPStatus.NOT_FOUND)
        picture = (self._folder.path / OVERVIEW).read_bytes()
        return Response(picture, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=60"})

    def _change(self, change: str) -> dict[str, Any]:
        with self._lock:
            if change == "label":
                step = self._label(_Labels.model_validate_json(request.data).labels)
            elif change == "accept":
                step = self._accept(_Cards.model_validate_json(request.data))
            elif change == "split":
                split = _Split.model_validate_json(request.data)
                step = self._steps.split(split.card, split.crop)
                self._order.inherit_rank(step.changes[0])
            elif change == "classes":
                step = self._steps.add_class(_Class.model_validate_json(request.data).label)
            else:
                renaming = _Renaming.model_validate_json(request.data)
                step = self._steps.rename_class(renaming.label, renaming.to)
        reclassed = Counter(
            f"{unescaped_name(before.label)} to {unescaped_name(after[0].label)}"
            for before, after in step.changes
            if before.label not in (UNSORTED, after[0].label)
        )
        return {"step": step.id if step.has_effect else None, "tracks": len(step.changes), "reclassed": reclassed}

    def _label(self, labels: dict[str, str]) -> Step:
        chosen = {self._folder.card(identity): text for identity, text in labels.items()}
        guesses = {card.serial: self._suggestions.guess(card) for card in chosen if not card.is_answered}
        step = self._steps.label(chosen, is_guess=False)
        self._suggestions.note_answers((card, guesses.get(card.serial)) for _, (card,) in step.changes)
        return step

    def _accept(self, asked: _Cards) -> Step:
        cards = [card for card in map(self._folder.card, asked.cards) if not card.is_answered]
        if not cards:
            raise UserError("A person has labelled these tracks, and no guess replaces that.")
        # A card that was guessed earlier shows its own class, unless there is a newer guess.
        guesses = {card: card.label for card in cards if card.is_guess}
        for card in cards:
            if guess := self._suggestions.guess(card):
                guesses[card] = guess.label
        if not guesses:
            raise UserError("There are no guesses for these yet. Answer a few questions about each class first.")
        listed = {*self._classes.listed(), REJECTED}
        shown = {card: asked.shown[card.id] for card in guesses if asked.shown.get(card.id) in listed}
        return self._steps.label(guesses | shown, is_guess=True)

    def _undo(self) -> dict[str, Any]:
        with self._lock:
            back, left = self._steps.undo(_Undo.model_validate_json(request.data).step)
        return {"cards": [card.id for card in back], "left": left}


def _described_class(label: str, key: str, count: int) -> dict[str, Any]:
    return {"label": label, "name": unescaped_name(label), "key": key, "count": count, "thin": count < THIN}


def _file_error(error: OSError) -> Response:
    return plain(f"{error.filename}: {error.strerror}. Check its rights and the disk.", HTTPStatus.CONFLICT)


@lru_cache(maxsize=2**16)
def _place(folder: Path, card: str, crop: str) -> Any:
    """Returns the crop's box and the frame's size, or None for crops from older versions or other programs."""
    with suppress(OSError, KeyError, ValueError), Image.open(folder / card / crop) as image:
        return json.loads(image.info[BOX_KEY])
    return None
