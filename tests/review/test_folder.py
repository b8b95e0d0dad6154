import shutil
from pathlib import Path
from unittest import mock

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import edgecaps
from edgecaps.data.load import load_data
from edgecaps.data.splits import validation_mask
from edgecaps.review import order
from edgecaps.review.features import CardFeatures
from edgecaps.review.folder import ReviewFolder
from edgecaps.review.site import ReviewSite
from edgecaps_runtime.formats.guesses import mark_guesses
from edgecaps_runtime.imaging.images import read_image
from tests.helpers import digit_images, save_image

FILES = ["a/t/1.png", "a/t/2.png", "a/t/10.png", "b/t/1.png", "b/t/deep/2.png", "a/x.png", "b/x.png"]
FILES += ["_unsorted/t/1.png", "_unsorted/t/2.png", "_unsorted/u/1.png"]
LABELS = "a", "b", "c", "_unsorted"


def places():
    """Each crop has its own grey level. This gives its path, and whether its label is a guess."""
    samples = load_data("crops", "train", labelled=False).samples
    assert sorted(sample.read().max() for sample in samples) == list(range(len(FILES)))
    return {int(sample.read().max()): (sample.name, sample.is_guess) for sample in samples}


class Tab:
    """It acts on the list that it last loaded, however old that is."""

    def __init__(self, app):
        self.client, self.steps = app.test_client(), []
        self.reload()

    def reload(self):
        cards = [card for label in LABELS for card in self.client.get(f"/cards.json?label={label}").json["cards"]]
        self.seen = {
            card["id"]: {crop: int(read_image(Path("crops", card["id"], crop)).max()) for crop in card["crops"]}
            for card in cards
        }

    def act(self, action, number, label):
        """Returns the crops that it may have moved."""
        card = sorted(self.seen)[number % len(self.seen)]
        if action == "reload":
            self.reload()
            return set()
        if action == "undo":
            step, moved = self.steps.pop() if self.steps else ("none", set())
            self.client.post("/undo", json={"step": step})
            return moved
        before, old, chosen = places(), LABELS[number % 3], set(self.seen[card].values())
        body = {
            "label": {"labels": {card: label}},
            "accept": {"cards": [card]},
            "split": {"card": card, "crop": list(self.seen[card])[-1]},
            "rename": {"label": old, "to": label},
        }
        reply = self.client.post(f"/{action}", json=body[action])
        assert reply.status_code in (200, 400)
        if action == "rename":
            chosen = {level for level, (path, _) in before.items() if path.startswith(f"crops/{old}/")}
        if reply.status_code == 200 and reply.json["step"]:
            self.steps.append((reply.json["step"], chosen))
        return chosen if reply.status_code == 200 else set()


ACTIONS = st.sampled_from(["label", "label", "accept", "split", "rename", "undo", "undo", "reload"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 1), ACTIONS, st.integers(0, 20), st.sampled_from(LABELS)), min_size=6))
def test_two_tabs_lose_no_crop_and_move_only_what_they_selected(steps):
    shutil.rmtree("crops", ignore_errors=True)
    for level, name in enumerate(FILES):
        save_image(Path("crops", name), np.full((4, 4), level, np.uint8))
    # `collect` marked this track under a class that it left again.
    mark_guesses(Path("crops"), {"gone/t": True, "a/t": True})
    app, rename = ReviewSite(folder := ReviewFolder(Path("crops")), seed=0).app(), Path.rename
    tabs, first, made = [Tab(app), Tab(app)], places(), []

    def rename_and_check(path, target):
        rename(path, target)
        places()

    with mock.patch.object(Path, "rename", rename_and_check):
        for tab, *step in steps:
            before, chosen = places(), tabs[tab].act(*step)
            assert {level for level, place in places().items() if place != before[level]} <= chosen
            if step[0] not in ("undo", "split"):
                answered = [
                    level for level, (path, is_guess) in before.items() if not is_guess and "_unsorted" not in path
                ]
                assert not any(is_guess for level, (_, is_guess) in places().items() if level in answered)
            on_disk = ReviewFolder(Path("crops")).cards
            assert {key: (card.crops, card.is_guess) for key, card in folder.cards.items()} == {
                key: (card.crops, card.is_guess) for key, card in on_disk.items()
            }
            made += [own for own, _ in tabs[tab].steps if own not in made]
        for step in reversed(made):
            tabs[0].client.post("/undo", json={"step": step})
    if all(action != "undo" for _, action, *_ in steps):
        assert places() == first


def unsorted_digits(step, keep="0123456789"):
    for number, (image, label) in enumerate(zip(*digit_images(step=step), strict=True)):
        if label in keep:
            save_image(Path(f"crops/_unsorted/{number * 7919 % 1000}-{label}/0.png"), image)


def test_alike_tracks_are_neighbours(monkeypatch):
    monkeypatch.setattr(order, "MAX_CLUSTERED", 300)
    unsorted_digits(2)
    folder = ReviewFolder(Path("crops"))
    labels = np.array([card.name[-1] for card in order.Order(CardFeatures(folder, None)).sorted(folder.cards.values())])
    assert np.mean(labels[1:] == labels[:-1]) > 0.7


def test_thirty_answers_label_the_rest_and_find_a_rare_class_and_train_tells_them_from_guesses(cli):
    unsorted_digits(1, keep="014")
    for rare in sorted(Path("crops/_unsorted").glob("*-4"))[8:]:
        shutil.rmtree(rare)
    page = ReviewSite(folder := ReviewFolder(Path("crops")), seed=0).app().test_client()
    assert "no guesses" in page.post("/accept", json={"cards": page.get("/ids.json").json}).text
    for _ in range(30):
        question = page.get("/cards.json").json["question"]
        page.post("/label", json={"labels": {question: question[-1]}})
    progress = page.get("/cards.json").json["progress"]
    assert (progress["answers"], progress["recent"]) == (30, 10)
    assert progress["changed"] < 0.02
    assert page.post("/accept", json={"cards": list(folder.cards)}).json["tracks"] == 178
    assert np.mean([card.label == card.name[-1] for card in folder.cards.values()]) > 0.97
    assert sum(card.label == "4" for card in folder.cards.values()) >= 6
    out = cli("train", "crops", "--epochs", 1, "--out", "run").out
    assert "and 178 with a guess; validated on 1" in out
    assert "with a person's label and 0 with a guess" in out


def test_a_teachers_class_keeps_its_guesses_until_it_has_answers_and_when_its_folder_is_renamed():
    for number, (image, label) in enumerate(zip(*digit_images(step=3), strict=True)):
        if label in "014":
            mark_guesses(Path(), {f"{label}/{number}.png": True})
            save_image(Path(f"{label}/{number}.png"), image)
    Path("4").rename("four")
    page = ReviewSite(folder := ReviewFolder(Path())).app().test_client()
    assert all(card.is_guess for card in folder.cards.values())
    for label in "01":
        own = [card.id for card in folder.cards.values() if card.label == label]
        page.post("/label", json={"labels": dict.fromkeys(own[:3], label)})
    page.post("/accept", json={"cards": list(folder.cards)})
    assert len(list(Path("four").iterdir())) == 33
    assert page.get("/cards.json?label=/guessed").json["question"].startswith("four/")


def test_with_few_answers_guesses_are_validated_on_and_a_move_by_hand_is_an_answer():
    for number in range(40):
        save_image(Path(f"crops/{'ab'[number % 2]}/{number}.png"))
    mark_guesses(Path("crops"), {f"{'ab'[number % 2]}/{number}.png": True for number in range(4, 40)})
    with Path("crops/guesses.jsonl").open("a") as file:
        file.write('\n{"format": 1, "tra')
    mark_guesses(Path("crops"), {"a/4.png": False})
    Path("crops/a/6.png").rename("crops/b/6.png")
    samples = load_data("crops", "train").samples
    assert {Path(one.name).stem for one in samples if not one.is_guess} == set("012346")
    assert all(one.is_guess for one, is_held in zip(samples, validation_mask(samples), strict=True) if is_held)


def test_what_is_no_folder_of_crops_is_named(cli):
    assert "not a folder" in cli.error("review", "missing")
    assert "holds no crops" in cli.error("review", ".")
    save_image(Path("data/train/a/1.png")), save_image(Path("data/test/a/1.png"))
    assert "one at a time" in cli.error("review", "data")


def test_a_person_s_label_is_never_a_guess_again_after_collect_marked_its_track_under_another_class():
    for track in "12":
        save_image(Path(f"crops/b/{track}/0.png"))
        mark_guesses(Path("crops"), {f"a/{track}": True, f"b/{track}": True})
    page = ReviewSite(ReviewFolder(Path("crops"))).app().test_client()
    page.post("/label", json={"labels": {"b/1": "b"}})
    page.post("/rename", json={"label": "b", "to": "c"})
    assert {card.id: card.is_guess for card in ReviewFolder(Path("crops")).cards.values()} == {
        "c/1": False,
        "c/2": True,
    }


def with_model(trained):
    return ReviewSite(ReviewFolder(Path("crops")), edgecaps.Recognizer(trained), seed=0).app().test_client()


def guesses(page):
    cards = page.get("/cards.json?count=999").json["cards"]
    return {card["id"]: card["guess"] and card["guess"]["label"] for card in cards}


def test_a_model_s_guesses_stand_after_corrections_and_follow_its_classes_new_names(trained):
    unsorted_digits(5, keep="014")
    before = guesses(page := with_model(trained))
    for card in sorted(before)[:4]:
        page.post("/label", json={"labels": {card: "7"}})
        del before[card]
    assert guesses(page) == before
    page.post("/rename", json={"label": "0", "to": "zero"})
    page.post("/rename", json={"label": "1", "to": "_unsorted"})
    page = with_model(trained)
    assert guesses(page) == {card: {"0": "zero", "1": None}.get(label, label) for card, label in before.items()}
    assert not {"0", "1"} & {one["label"] for one in page.get("/cards.json").json["classes"]}


def test_accepting_guessed_cards_says_which_changed_class():
    for number in range(4):
        save_image(Path(f"crops/{'ab'[number % 2]}/{number}.png"))
        mark_guesses(Path("crops"), {f"{'ab'[number % 2]}/{number}.png": True})
    page = ReviewSite(folder := ReviewFolder(Path("crops"))).app().test_client()
    reply = page.post("/accept", json={"cards": list(folder.cards), "shown": {"a/0.png": "b"}}).json
    assert (reply["tracks"], reply["reclassed"]) == (1, {"a to b": 1})
