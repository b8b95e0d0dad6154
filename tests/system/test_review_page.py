"""The review page in a real browser."""

import json
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

import edgecaps
from edgecaps.data.load import load_data
from tests.helpers import digit_images, save_digits, save_image
from tests.system.serving import get, served

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


def tracks():
    """The number of crops in each track of each class."""
    folders = sorted(folder for folder in Path("crops").iterdir() if folder.is_dir() and any(folder.iterdir()))
    return {folder.name: sorted(len(list(track.iterdir())) for track in folder.iterdir()) for folder in folders}


def names_in(label):
    return {track.name for track in Path("crops", label).glob("*")}


def make_tracks(count=40, classes=("van", "bus")):
    for number, image in enumerate(digit_images()[0][: count * 3]):
        save_image(Path(f"crops/_unsorted/t{number // 3}/{number}.png"), image)
    for label in classes:
        Path("crops", label).mkdir()


class Tab:
    def __init__(self, page, port):
        self.page, self.cards, self.message = page, page.locator(".card"), page.get_by_role("alert")
        page.goto(f"http://127.0.0.1:{port}/")
        self.settle()

    def settle(self):
        self.page.wait_for_function("!pending && imagesInSight().every((image) => image.complete)")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def click(self, number):
        """Returns the track's name."""
        self.cards.nth(number).locator("img").first.click()
        return Path(self.cards.nth(number).get_attribute("title")).name

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def selected(self):
        return {Path(card.get_attribute("title")).name for card in self.page.locator("[aria-selected=true]").all()}

    def add_class(self, name):
        self.page.get_by_label("New class").fill(name)
        self.press("Enter", "Enter")

    def show(self, label):
        self.page.locator("#view").select_option(label)
        self.settle()


@contextmanager
def reviewing(page, *flags, port=None):
    with served("review", "crops", "--embedder", "pixels", *flags, port=port) as (port, process):
        tab = Tab(page, port)
        tab.port, tab.process = port, process
        yield tab


def test_label_split_reject_and_the_result_trains(cli, page, film):
    cli("collect", "--source", film.path, "--out", "crops", "--per-track", 4)
    (collected,) = tracks().values()
    with reviewing(page) as tab:
        total = len(collected)
        expect(page.get_by_label("Where it was")).to_have_count(total)
        for name in "van", "é&b", "../out":
            tab.add_class(name)
        expect(tab.message).to_contain_text("cannot name a class")
        tab.click(1)
        tab.cards.nth(3).click(modifiers=["Shift"])
        tab.press("v")
        expect(page.locator("#classes button").first).to_have_text("vvan 3")
        tab.click(0)
        tab.press("x", "Control+a")
        tab.button("é&b").click()
        expect(page.locator("#end")).to_have_text("There is nothing here.")
        tab.show("van")
        page.set_viewport_size({"width": 360, "height": 700})
        expect(tab.cards).to_have_count(3)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert {label: len(own) for label, own in tracks().items()} == {"_rejected": 1, "van": 3, "é&b": total - 4}
    cli("train", "crops", "--epochs", 1, "--out", "run")
    assert edgecaps.Recognizer("run").classes == ("_rejected", "van", "é&b")
    results = edgecaps.stream("run", source=film.path, threshold=0)
    assert "_rejected" not in {found.label for result in results for found in result.objects}


def test_a_click_replaces_an_automatic_selection_and_undo_selects_what_it_brings_back(page):
    make_tracks()
    with reviewing(page) as tab:
        for number, label in (5, "van"), (9, "bus"):
            name = tab.click(number)
            tab.button(label).click()
            tab.settle()
            assert names_in(label) == {name}
        for choose in lambda: None, lambda: tab.click(0):
            choose()
            meant, before = tab.selected(), names_in("bus")
            tab.press("v", "z")
            expect(tab.message).to_have_text("Undid labelling 1 track as van.")
            tab.press("b")
            assert (names_in("bus") - before, len(names_in("van"))) == (meant, 1)


def test_one_press_labels_one_visible_selection(page):
    make_tracks(119)
    with reviewing(page) as tab:
        for _ in range(5):
            page.keyboard.down("v")  # All but the first are the repeats of a key that is held.
            tab.settle()
        page.keyboard.up("v")
        tab.button("van").dblclick(delay=150)
        tab.settle()
        assert len(names_in("van")) == 2
        tab.process.send_signal(signal.SIGSTOP)
        page.keyboard.type("vvv")
        expect(tab.message).to_contain_text("not taken")
        tab.process.send_signal(signal.SIGCONT)
        tab.settle()
        page.locator("#end").evaluate("end => end.scrollIntoView()")
        tab.press("v")
        expect(tab.message).to_contain_text("out of sight")
        expect(tab.cards.first).to_be_in_viewport()
        assert len(names_in("van")) == 3
        tab.click(100), tab.click(0)
        assert len(tab.selected()) == 1


def test_a_tab_undoes_its_own_steps_and_follows_the_others(page):
    make_tracks()
    with reviewing(page) as tab:
        other = Tab(page.context.browser.new_page(), tab.port)
        tab.add_class("cat")
        mine = tab.click(3)
        tab.press("v")
        expect(other.page.get_by_title(f"_unsorted/{mine}", exact=True)).to_have_count(0)
        theirs = other.click(7)
        other.press("b")
        expect(page.get_by_title(f"_unsorted/{theirs}", exact=True)).to_have_count(0)
        page.reload()
        tab.settle()
        tab.press("z", "z")
        expect(tab.message).to_have_text("Undid adding the class cat.")
        tab.press("z")
        expect(tab.message).to_contain_text("nothing to undo")
    assert (names_in("van"), names_in("bus"), Path("crops/cat").exists()) == (set(), {theirs}, False)


def test_classes_keep_their_keys_and_can_be_renamed_merged_and_removed(page):
    make_tracks(130, classes=())
    keys, buttons = page.locator("#classes kbd"), page.locator("#classes button")
    with reviewing(page) as tab:
        page.get_by_label("New class").click()
        page.keyboard.type("person\npair\nbus\nbike\n")
        tab.settle()
        assert tracks().keys() == {"_unsorted"}
    with reviewing(page) as tab:
        expect(buttons).to_contain_text(["ibike", "bbus", "apair", "pperson"])
        tab.button("Select all").click()
        expect(page.locator("#selected")).to_have_text("130 selected")
        tab.press("a")
        tab.show("pair")
        for name, wanted in ("couple", "abip"), ("person", "bip"):
            page.get_by_label("Name of this class").fill(name)
            tab.press("Enter")
            assert (len(names_in(name)), "".join(sorted(keys.all_inner_texts()))) == (130, wanted)
        tab.button("Remove the class").click()
        tab.settle()
        assert (tracks().keys(), keys.count()) == ({"_unsorted"}, 2)
        tab.press("z", "z", "z")
        expect(buttons).to_contain_text(["ibike", "bbus", "apair 130", "pperson"])


def test_all_crops_of_a_long_track_are_shown_for_a_split(page):
    for number in range(38):
        save_image(Path(f"crops/_unsorted/t/{number}.png"))
    with reviewing(page) as tab:
        expect(tab.button("Show all 38")).to_be_visible()
        tab.press("/")
        expect(page.locator(".card img")).to_have_count(38)
        page.get_by_alt_text("21.png").click()
        expect(tab.cards).to_have_count(2)
        assert tracks() == {"_unsorted": [17, 21]}
        tab.press("z")
        assert tracks() == {"_unsorted": [38]}


def test_arrows_move_the_view_is_remembered_and_a_track_goes_back_to_unsorted(page):
    make_tracks()
    with reviewing(page) as tab:
        start = {tab.click(2)}
        tab.press("ArrowDown")
        below = page.locator("[aria-selected=true]").bounding_box()
        assert below["x"] == tab.cards.nth(2).bounding_box()["x"]
        assert below["y"] > tab.cards.nth(2).bounding_box()["y"]
        tab.press("ArrowUp", "v")
        tab.show("van")
        page.reload()
        expect(tab.cards).to_have_count(1)
        assert {tab.click(0)} == start
        tab.press("-")
    assert tracks() == {"_unsorted": [3] * 40}


def test_it_recovers_when_the_server_returns_and_says_what_was_not_saved(page):
    make_tracks()
    with reviewing(page) as tab:
        # A hidden page does not poll, so this one learns of the stop only when a key is pressed.
        page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    tab.press("v")
    expect(tab.message).to_contain_text("does not answer")
    page.evaluate("delete document.hidden")
    with served("review", "crops", "--embedder", "pixels", port=tab.port):
        expect(tab.message).to_have_text("edgecaps review is back. Not saved: labelling 1 track as van.")
        page.wait_for_function("document.querySelector('.card img').naturalWidth > 0")
        tab.press("v")
    assert len(names_in("van")) == 1


def test_a_models_guesses_are_told_from_labels_and_never_replace_one(cli, page, arcface, film):
    edgecaps.enroll(arcface, save_digits("d.npz", keep="8"), name="car/van", remove=list("01234567"), out="m.onnx")
    cli("collect", "--source", film.path, "--out", "crops", "--model", "m.onnx", "--threshold", 0)
    Path("crops/bus").mkdir()
    total = len(names_in("car%2Fvan"))
    with reviewing(page, "--model", "m.onnx") as tab:
        expect(page.locator(".guess")).to_contain_text(["car/van, guessed"] * total)
        corrected = tab.click(1)
        tab.press("b")
        tab.show("bus")
        expect(page.locator(".guess")).to_contain_text("checked")
        tab.click(0)
        tab.press("Enter")
        expect(tab.message).to_contain_text("no guess replaces")
        assert names_in("bus") == {corrected}
        tab.press("-")
        tab.show("_unsorted")
        tab.press("Enter")
    samples = load_data("crops", "train").samples
    assert {(sample.label, sample.is_guess) for sample in samples} == {("car/van", True)}


def test_a_models_guesses_come_least_sure_first_and_are_accepted(page, trained):
    for number, (image, label) in enumerate(zip(*digit_images(step=7), strict=True)):
        save_image(Path(f"crops/_unsorted/{label}-{number}.png"), image)
    with reviewing(page, "--model", trained) as tab:
        expect(tab.cards).to_have_count(120)
        page.locator("#end").evaluate("end => end.scrollIntoView()")
        expect(tab.cards).to_have_count(143)
        scores = [int(text[:-1]) for text in page.locator(".guess small").all_inner_texts()[1:]]
        assert scores == sorted(scores)
        tab.press("Control+a", "Enter")
        expect(tab.cards).to_have_count(0)
    files = list(Path("crops").glob("*/*.png"))
    assert sum(file.name[0] == file.parent.name for file in files) > 0.9 * 143 == 0.9 * len(files)


def test_other_origins_and_names_that_lead_out_are_refused():
    save_image(Path("crops/_unsorted/t/1.png")), save_image(Path("outside/t/secret.png"))
    Path("crops/link").symlink_to("../outside")
    with served("review", "crops", "--embedder", "pixels") as (port, _):

        def move(card, label, **headers):
            body = json.dumps({"labels": {card: label}}).encode()
            return get(port, "/label", body, **{"Content-Type": "application/json"} | headers)[0]

        foreign = {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}
        for headers in (*foreign, {"Content-Type": "text/plain"}, {"Host": "camera.example"}):
            assert move("_unsorted/t", "a", **headers) == 403
        for label in "..", "../outside", str(Path("outside").absolute()), "link", ".a", "", "a\0/":
            assert move("_unsorted/t", label) == 400
        assert [move(card, "a") for card in ("../outside/t", "link/t")] == [400, 400]
        assert get(port, "/label", b"[]", **{"Content-Type": "application/json"})[0] == 400
        for query in "card=link/t&crop=secret.png", "card=_unsorted/t&crop=../../../outside/t/secret.png":
            assert get(port, f"/crop.png?{query}")[0] == 404
        assert move("_unsorted/t", "a", Origin=f"http://127.0.0.1:{port}") == 200
    assert sorted(map(str, Path().glob("*/**/*.png"))) == ["crops/a/t/1.png", "outside/t/secret.png"]


def test_a_key_labels_what_is_asked_about_after_a_split_or_another_label(page):
    make_tracks()
    with reviewing(page) as tab:
        tab.click(2)
        tab.press("v", "/")
        tab.cards.nth(3).locator("img").nth(1).click()
        tab.settle()
        asked = Path(page.locator(".question").get_attribute("title")).name
        tab.press("b")
    assert names_in("bus") == {asked}


def test_a_frozen_server_is_told_within_seconds(page):
    make_tracks()
    with served("review", "crops", "--embedder", "pixels") as (port, process):
        tab = Tab(page, port)
        process.send_signal(signal.SIGSTOP)
        try:
            expect(tab.message).to_contain_text("does not answer", timeout=15_000)
        finally:
            process.send_signal(signal.SIGCONT)
        expect(tab.message).to_contain_text("is back")
