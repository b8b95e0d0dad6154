"""The review page in a real browser."""

import json
from pathlib import Path

import pytest

import edgecaps
from tests.helpers import digit_images, save_image
from tests.system.serving import get, served

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


def tracks():
    """The number of crops in each track of each class."""
    folders = sorted(folder for folder in Path("crops").iterdir() if folder.is_dir() and any(folder.iterdir()))
    return {folder.name: sorted(len(list(track.iterdir())) for track in folder.iterdir()) for folder in folders}


def test_label_split_reject_and_undo_and_the_result_trains(cli, page, film):
    cli("collect", "--source", film.path, "--out", "crops", "--per-track", 4)
    (collected,) = tracks().values()
    with served("review", "crops") as (port, _):
        page.goto(f"http://127.0.0.1:{port}/")
        cards, total = page.locator(".card"), len(collected)
        expect(page.get_by_label("Where it was")).to_have_count(total)
        for name in "van", "é&b", "../out":
            page.get_by_label("New class").fill(name)
            page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("cannot name a class")
        page.keyboard.press("/")
        cards.first.locator("img").nth(1).click()
        expect(cards).to_have_count(total + 1)
        assert 1 in tracks()["_unsorted"]
        page.keyboard.press("z")
        expect(cards).to_have_count(total)
        assert tracks() == {"_unsorted": collected}
        cards.nth(0).click()
        cards.nth(2).click(modifiers=["Shift"])
        page.keyboard.press("v")
        expect(page.locator("#classes button").first).to_have_text("vvan 3 · thin")
        cards.first.click()
        page.keyboard.type("xxz")  # the next is selected by itself
        expect(page.locator("#view option").last).to_have_text("Rejected (1)")
        page.keyboard.press("Control+a")
        page.get_by_role("button", name="é&b").click()
        expect(page.locator("#end")).to_have_text("There is nothing here.")
        page.locator("#view").select_option("van")
        page.set_viewport_size({"width": 360, "height": 700})
        expect(cards).to_have_count(3)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert {label: len(own) for label, own in tracks().items()} == {"_rejected": 1, "van": 3, "é&b": total - 4}
    cli("train", "crops", "--epochs", 1, "--out", "run")
    assert edgecaps.Recognizer("run").classes == ("_rejected", "van", "é&b")
    results = edgecaps.stream("run", source=film.path, threshold=0)
    assert "_rejected" not in {found.label for result in results for found in result.objects}


def test_a_models_guesses_come_least_sure_first_and_are_accepted(cli, page, trained):
    for number, (image, label) in enumerate(zip(*digit_images(step=7), strict=True)):
        save_image(Path(f"crops/_unsorted/{label}-{number}.png"), image)
    with served("review", "crops", "--model", trained) as (port, _):
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator(".card")).to_have_count(120)
        page.locator("#end").scroll_into_view_if_needed()
        expect(page.locator(".card")).to_have_count(143)
        scores = [int(text[:-1]) for text in page.locator(".guess small").all_inner_texts()]
        assert scores == sorted(scores)
        page.get_by_text("Select all").click()
        page.keyboard.press("Enter")
        expect(page.locator(".card")).to_have_count(0)
    files = list(Path("crops").glob("*/*.png"))
    assert sum(file.name[0] == file.parent.name for file in files) > 0.9 * 143 == 0.9 * len(files)


def test_other_origins_and_names_that_lead_out_are_refused():
    save_image(Path("crops/_unsorted/t/1.png")), save_image(Path("outside/t/secret.png"))
    Path("crops/link").symlink_to("../outside")
    with served("review", "crops") as (port, _):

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
