"""The review page's routes. Requests name only cards that were listed, and never paths."""

import json
import threading
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import Any

from flask import Flask, Response, render_template, request
from PIL import Image
from pydantic import BaseModel

from edgecaps.review.folder import Card, ReviewFolder
from edgecaps.review.order import Order
from edgecaps_runtime.imaging.images import DamagedImage, encode_png, read_image
from edgecaps_runtime.inference.metadata import OVERVIEW, REJECTED, UNSORTED
from edgecaps_runtime.sinks.crops import PLACE_KEY
from edgecaps_runtime.web.server import new_app, plain

THIN = 20  # tracks, under which a class wants more
MOST_CROPS_SHOWN, MOST_GUESSES_LISTED = 12, 100


class _Move(BaseModel):
    labels: dict[str, str]


class _Split(BaseModel):
    card: str
    crop: str


class _NewClass(BaseModel):
    label: str


class ReviewSite:
    def __init__(self, folder: ReviewFolder, order: Order, model_classes: tuple[str, ...] = ()) -> None:
        self._folder, self._order, self._lock = folder, order, threading.Lock()
        self._offered = model_classes if len(model_classes) <= MOST_GUESSES_LISTED else ()

    def app(self) -> Flask:
        app = new_app(__package__)
        app.add_url_rule("/", view_func=self._page)
        app.add_url_rule("/cards.json", view_func=self._cards)
        app.add_url_rule("/crop.png", view_func=self._crop)
        app.add_url_rule("/frame.jpg", view_func=self._overview)
        app.add_url_rule("/<any(label, split, undo, classes):change>", view_func=self._change, methods=["POST"])
        app.register_error_handler(OSError, _file_error)
        return app

    def _page(self) -> Response:
        with self._lock:  # `collect` may have saved more
            self._folder.scan()
            self._order.update()
        title = str(self._folder.path).encode(errors="replace").decode()
        page = render_template("review.html", title=title, unsorted=UNSORTED, rejected=REJECTED)
        return Response(page, headers={"X-Frame-Options": "DENY"})  # another site could frame it, and steal clicks

    def _cards(self) -> dict[str, Any]:
        label, count = request.args.get("label", UNSORTED), request.args.get("count", 100, int)
        with self._lock:
            cards = self._folder.cards.values()
            counts = Counter(card.label for card in cards)
            shown = self._order.sorted(card for card in cards if card.label == label)[:count]
            labels = dict.fromkeys([*self._offered, *self._folder.labels])
            return {
                "classes": [
                    {"label": name, "count": counts[name], "thin": counts[name] < THIN}
                    for name in labels
                    if name not in (UNSORTED, REJECTED)
                ],
                "unsorted": counts[UNSORTED],
                "rejected": counts[REJECTED],
                "cards": list(map(self._described, shown)),
                "can_undo": self._folder.can_undo,
                "has_frame": self._has_overview(),
            }

    def _described(self, card: Card) -> dict[str, Any]:
        crops, guess = card.crops[:: -(-len(card.crops) // MOST_CROPS_SHOWN)], self._order.guess(card)
        places = [_place(self._folder.file(card, crop)) for crop in crops]
        return {"id": card.id, "crops": crops, "places": list(filter(None, places)), "guess": guess and guess._asdict()}

    def _crop(self) -> Response:
        card, crop = self._folder.cards.get(request.args.get("card", "")), request.args.get("crop", "")
        if card and crop in card.crops:
            with suppress(DamagedImage):
                return Response(encode_png(read_image(self._folder.file(card, crop))), mimetype="image/png")
        return plain("Not found", HTTPStatus.NOT_FOUND)

    def _has_overview(self) -> bool:
        return (path := self._folder.path / OVERVIEW).is_file() and not path.is_symlink()

    def _overview(self) -> Response:
        if not self._has_overview():
            return plain("Not found", HTTPStatus.NOT_FOUND)
        picture = (self._folder.path / OVERVIEW).read_bytes()
        return Response(picture, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=60"})

    def _change(self, change: str) -> Response:
        with self._lock:
            if change == "label":
                self._folder.move(_Move(**_body()).labels)
            elif change == "split":
                self._split(_Split(**_body()))
            elif change == "classes":
                self._folder.add_label(_NewClass(**_body()).label)
            else:
                self._folder.undo()
        return plain("ok")

    def _split(self, asked: _Split) -> None:
        card, before = self._folder.card(asked.card), set(self._folder.cards.values())
        self._folder.split(asked.card, asked.crop)
        self._order.keep_place(card, set(self._folder.cards.values()) - before)


def _body() -> dict[str, Any]:
    return body if isinstance(body := request.get_json(), dict) else {}


def _file_error(error: OSError) -> Response:
    message = f"{error.filename}: {error.strerror}. Check its rights and the disk, and load the page again."
    return plain(message, HTTPStatus.CONFLICT)


@lru_cache(maxsize=2**16)
def _place(crop: Path) -> Any:
    """Its box and its frame's size. Older crops, and other programs', have none."""
    with suppress(OSError, KeyError, ValueError), Image.open(crop) as image:
        return json.loads(image.info[PLACE_KEY])
    return None
