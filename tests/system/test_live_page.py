"""The live page in a real browser."""

import json
import re
import signal
from datetime import datetime
from pathlib import Path

import pytest

import edgecaps
from tests.helpers import free_port, read_events, save_digits, wait_for
from tests.runtime.scenes import filmed, picture
from tests.system.serving import get, served

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


def test_it_asks_for_its_token_and_shows_names_as_text(page, arcface, camera):
    edgecaps.enroll(arcface, save_digits("d.npz"), name="<b>a&b 猫", remove=list("01234567"), out="m.onnx")
    Path("c.toml").write_text('[[zones]]\nname = "<i>é\\""\nbox = [0, 0, 99, 99]')
    flags = "--threshold", 0, "--token", "s3+cret=", "--detector", "fixed", "--box", "50,50,70,70", "--config", "c.toml"
    with served("run", "m.onnx", "--source", camera.address, *flags) as (port, _):
        wait_for(lambda: get(port, "/healthz", Authorization="Bearer s3+cret=")[0] == 200)
        assert {get(port, path)[0] for path in ("/", "/frame.jpg", "/metrics", "/state.json?token=wrong")} == {401}
        assert re.search(r'occupancy{label="<b>a&b 猫".*zone="<i>é\\""} 1.0', get(port, "/metrics?token=s3+cret=")[1])
        page.goto(re.search(r"Serving on (\S+),", Path("log").read_text())[1])
        for token in "wrong", "s3+cret=":
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Open").click()
        expect(page.locator("figure b")).to_have_text("<b>a&b 猫")
        expect(page.locator("th").first).to_have_text('<i>é"')
        page.wait_for_function("document.querySelector('.picture').naturalWidth > 0")
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_what_is_drawn_on_it_counts_and_a_file_plays_at_its_speed_to_its_end(cli, page, trained):
    filmed([picture()] * 10 + [picture((n, 100, n + 10, 110)) for n in range(5, 300, 3)], "", 20)
    with served("run", trained, "--source", "filmed.mp4", "--events", "events") as (port, process):
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator(".screen svg")).to_have_attribute("viewBox", "0 0 320 240")
        screen = page.locator(".screen").bounding_box()

        def at(x, y):
            return screen["x"] + x * screen["width"] / 320, screen["y"] + y * screen["height"] / 240

        page.get_by_text("Draw a line").click()
        page.mouse.move(*at(100, 20))
        page.mouse.down()
        page.mouse.move(*at(100, 200))
        page.mouse.up()
        page.get_by_text("Draw a zone").click()
        for corner in (200, 50), (260, 50), (260, 150), (200, 150), (200, 50):
            page.mouse.click(*at(*corner))
        page.get_by_label("Name").first.fill('the "gate" \\ é')
        page.get_by_text("Swap in and out").click()
        page.get_by_role("button", name="Copy").click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        Path("drawn.toml").write_text(page.get_by_label("Config").input_value())
        expect(page.locator(".status")).to_have_text("The video has ended.")
        process.wait(30)
    stamps = [datetime.fromisoformat(event["timestamp"][:-1]) for event in read_events("events")]
    assert (stamps[-1] - stamps[0]).total_seconds() >= 108 / 20 - 0.5
    assert "from = [100, 200]\nto = [100, 20]\nframe = [320, 240]" in Path("drawn.toml").read_text()
    counts = cli.json("run", trained, "--source", "filmed.mp4", "--config", "drawn.toml", "--threshold", 1)["counts"]
    assert counts['the "gate" \\ é'] == {"in": {}, "out": {"unknown": 1}}
    assert counts["zone 1"]["entries"] == {"unknown": 1}


def test_it_says_when_cameras_are_down_and_when_the_process_hangs_or_exits(page, trained, camera):
    port, source = free_port(), ("--source", camera.address)
    with served("run", trained, *source, *source, port=port) as (_, process):
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator(".status")).to_contain_text(["frames a second"] * 2)
        state = json.loads(get(port, "/state.json")[1])
        assert state["fps"] == pytest.approx(sum(own["fps"] for own in state["sources"]), rel=0.2)
        places = set()
        for _ in range(15):
            places.add(page.locator(".screen").last.bounding_box()["y"])
            page.wait_for_timeout(100)
        assert len(places) == 1
        process.send_signal(signal.SIGSTOP)
        expect(page.locator("#rate")).to_contain_text("does not answer")
        expect(page.locator("section.down")).to_have_count(2)
        process.send_signal(signal.SIGCONT)
        expect(page.locator("section.down")).to_have_count(0)
    expect(page.locator("section.down")).to_have_count(2)
    with served("run", trained, *source, port=port):
        expect(page.locator(".status")).to_contain_text(["frames a second"])
        expect(page.locator("main > section")).to_have_count(1)
        camera.stop()
        expect(page.locator("#rate")).to_have_text("No source gives results.")
