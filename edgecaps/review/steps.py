"""The user's actions on the review page, as steps that can be undone individually and in any order."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from edgecaps.review.cards import Card
from edgecaps.review.classes import Classes
from edgecaps.review.folder import Changed, ReviewFolder
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.crop_files import REJECTED, UNSORTED


@dataclass
class Step:
    # The id is random, so that an id from before a restart of the server matches no step.
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    changes: list[Changed] = field(default_factory=list)
    added: list[str] = field(default_factory=list)  # classes
    removed: dict[str, str] = field(default_factory=dict)  # classes, each with its keyboard shortcut
    of_model: dict[str, str] = field(default_factory=dict)  # the model's classes that it renamed, as they were named

    @property
    def has_effect(self) -> bool:
        return bool(self.changes or self.added or self.removed)


class Steps:
    def __init__(self, folder: ReviewFolder, classes: Classes) -> None:
        self._folder = folder
        self._classes = classes
        self._steps: dict[str, Step] = {}

    def label(self, labels: Mapping[Card, str], *, is_guess: bool) -> Step:
        """Moves each card to the class that a person has chosen, or whose guess they have accepted."""
        folders = {text: self._classes.folder_for(text) for text in set(labels.values())}
        with self._step() as step:
            self._move(step, [(card, folders[text], is_guess) for card, text in labels.items()])
        return step

    def split(self, identity: str, crop: str) -> Step:
        with self._step() as step:
            step.changes.append(self._folder.split(self._folder.card(identity), crop))
        return step

    def add_class(self, text: str) -> Step:
        with self._step() as step:
            self._add(step, self._classes.folder_for(text))
        return step

    def rename_class(self, old: str, text: str) -> Step:
        """Renames a class, or merges it into one that has the new name. Renaming it to "unsorted" removes it."""
        self._folder.scan()
        new = self._classes.folder_for(text)
        if old not in self._classes.listed():
            raise UserError("That class is no longer there. Another tab may have renamed it.")
        with self._step() as step:
            if new != old:
                self._add(step, new)
                cards = [card for card in self._folder.cards.values() if card.label == old]
                self._move(step, [(card, new, card.is_guess) for card in cards])
                step.removed[old] = self._classes.listed()[old]
                step.of_model = {own: old for own, label in self._classes.of_model.items() if label == old}
                self._classes.rename_in_model(dict.fromkeys(step.of_model, new))
                self._classes.remove(old)
                if new in step.added and new not in (UNSORTED, REJECTED):
                    self._classes.hand_over(step.removed[old], new)
        return step

    def undo(self, identity: str) -> tuple[list[Card], int]:
        """Returns the restored cards, and the number that were skipped because they have changed since."""
        step = self._steps.pop(identity, None)
        if not step:
            raise UserError(
                "That step cannot be undone, since another tab has undone it, or `edgecaps review` has restarted."
            )
        with self._step():
            self._classes.rename_in_model(step.of_model)
            for label in step.removed:
                self._classes.add(label)
            reverted = [self._folder.revert(change) for change in step.changes]
            for label in step.added:
                self._classes.remove(label)
            for label, key in step.removed.items():
                self._classes.hand_over(key, label)
        return [card for card in reverted if card], reverted.count(None)

    @contextmanager
    def _step(self) -> Iterator[Step]:
        step = Step()
        try:
            yield step
        except OSError:  # The step may be half done, so the folder is read again.
            self._folder.scan()
            raise
        if step.has_effect:
            self._steps[step.id] = step

    def _add(self, step: Step, label: str) -> None:
        if self._classes.add(label):
            step.added.append(label)

    def _move(self, step: Step, moves: list[tuple[Card, str, bool]]) -> None:
        for label in sorted({label for _, label, _ in moves}):
            self._add(step, label)
        step.changes.extend(self._folder.move(moves))
