"""`review FILE.db` in a real browser."""

from pathlib import Path

import pytest

from tests.commands.test_history import CONFIG, query
from tests.commands.test_train_detector import film_walkers
from tests.system.serving import served

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


def test_crossings_are_confirmed_corrected_and_taken_back(cli, page, trained):
    Path("c.toml").write_text(CONFIG)
    cli("run", trained, "--source", film_walkers(Path("yard.mp4")), "--config", "c.toml", "--history", "h.db")
    with served("review", "h.db") as (port, _):

        def expect_checked(count):
            expect(page.locator("#evidence")).to_contain_text(f"{count} random")
            page.wait_for_function("!isBusy && document.querySelector('img').naturalWidth > 0")

        page.goto(f"http://127.0.0.1:{port}/")
        page.get_by_role("button", name="Right").dblclick()
        expect_checked(1)
        page.get_by_label("Another class").fill("<b>fox")
        page.keyboard.press("Enter")
        expect_checked(2)
        place = page.locator("#place").inner_text()
        page.keyboard.press("x")
        expect_checked(3)
        page.keyboard.press("z")
        expect_checked(2)
        page.reload()
        expect(page.locator("#place")).to_have_text(place)
        expect(page.get_by_role("button", name="<b>fox")).to_be_visible()
        expect(page.locator("#evidence")).to_contain_text("1 of 2 were right")
    assert query("SELECT count(*) FROM checks WHERE verdict = 'object'") == [(2,)]
