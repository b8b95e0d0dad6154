"""The live page in a real browser."""

import json
import pty
import re
import signal
from datetime import datetime
from pathlib import Path

import cv2
import pytest

import edgecaps
from tests.helpers import EDGECAPS, free_port, is_listening, running, save_digits, wait_for
from tests.runtime.scenes import filmed, picture
from tests.system.serving import get, mjpeg_camera, served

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


class Screen:
    """The first camera's picture, in the pixels of its frames."""

    def __init__(self, page, port):
        self.page = page
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator(".screen svg").first).to_have_attribute("viewBox", "0 0 320 240")

    def at(self, x, y):
        box = self.page.locator(".screen").first.bounding_box()
        return box["x"] + x * box["width"] / 320, box["y"] + y * box["height"] / 240

    def drag(self, start, end):
        self.page.mouse.move(*self.at(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.at(*end), steps=2)
        self.page.mouse.up()

    def draw(self, tool, *corners):
        self.page.get_by_text(tool).first.click()
        for corner in corners:
            self.page.mouse.click(*self.at(*corner))

    def expect_names(self, *names):
        expect(self.page.locator(".screen text")).to_have_text(list(names))


def film_passers(count=1, fps=20):
    one = [picture()] * 10 + [picture((n, 100, n + 10, 110)) for n in range(5, 300, 6)]
    filmed(one * count, "", fps)


def test_a_line_counts_as_soon_as_it_is_drawn_and_is_edited_and_saved(page, trained):
    film_passers(40)
    Path("c.toml").write_text("threshold = 1  # Nothing gets a name.\n")
    with served("run", trained, "--source", "filmed.mp4", "--config", "c.toml", "--history", "h.db") as (port, _):
        screen = Screen(page, port)
        screen.draw("Draw a line")
        screen.drag((100, 20), (100, 200))
        expect(page.locator(".note")).to_have_text("Saved to c.toml.")
        expect(page.locator(".counts td").nth(1)).not_to_have_text("0")
        page.get_by_label("Name").fill(name := 'the "gate" \\ é')
        page.get_by_text("Swap in and out").click()
        wait_for(lambda: "from = [100, 200]" in Path("c.toml").read_text())
        screen.drag((100, 60), (120, 70))
        wait_for(lambda: "from = [120, 210]" in Path("c.toml").read_text())
        screen.drag((120, 30), (140, 10))
        wait_for(lambda: "to = [140, 10]" in Path("c.toml").read_text())
        page.get_by_text("Delete").click()
        screen.expect_names()
        page.get_by_text("Undo").click()
        screen.expect_names(name)
        page.reload()
        screen.expect_names(name)
        expect(page.locator(".legend span")).to_contain_text([name])
        page.wait_for_function("document.querySelector('.latest img')?.naturalWidth > 0")
        body = json.dumps({"source": 0, "name": name}).encode()
        assert get(port, "/delete", body, **{"Content-Type": "application/json", "Origin": "null"})[0] == 403
    expect(page.locator(".status")).to_have_text("Stopped.")
    assert Path("c.toml").read_text() == (
        'threshold = 1  # Nothing gets a name.\n\n[[lines]]\nname = "the \\"gate\\" \\\\ é"\n'
        "from = [120, 210]\nto = [140, 10]\nframe = [320, 240]\n"
    )


def test_in_a_terminal_it_outlasts_a_photo_and_what_is_drawn_can_be_downloaded(cli, page, trained):
    cv2.imwrite("photo.png", picture())
    (_, terminal), port = pty.openpty(), free_port()
    with running(*EDGECAPS, "run", trained, "--source", "photo.png", "--serve", port, stderr=terminal) as process:
        wait_for(lambda: is_listening(port))
        screen = Screen(page, port)
        expect(page.locator(".status")).to_have_text("The video has ended.")
        screen.draw("Draw a zone", (200, 50), (260, 50), (260, 150))
        page.mouse.dblclick(*screen.at(200, 160))
        screen.expect_names("zone 1")
        screen.draw("Draw a zone", (20, 20), (60, 20), (40, 60))
        page.keyboard.press("Enter")
        screen.expect_names("zone 1", "zone 2")
        page.mouse.dblclick(*screen.at(150, 220))
        screen.draw("Draw a zone")
        screen.drag((20, 180), (60, 220))
        screen.expect_names("zone 1", "zone 2", "zone 3")
        page.get_by_label("What the zone does").last.select_option("ignore")
        expect(page.locator("g.ignore")).to_have_count(1)
        assert len({group.get_attribute("color") for group in page.locator(".screen g").all()}) == 3
        with page.expect_download() as download:
            page.get_by_text("Download the config").click()
        download.value.save_as("drawn.toml")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    film_passers()
    counts = cli.json("run", trained, "--source", "filmed.mp4", "--config", "drawn.toml", "--threshold", 1)["counts"]
    assert {name: own["entries"] for name, own in counts.items()} == {"zone 1": {"unknown": 1}, "zone 2": {}}


def test_a_slow_file_plays_at_its_speed_and_tables_hide_no_crop_on_a_phone(page, trained):
    filmed([picture((n, 100, n + 10, 110)) for n in range(0, 100, 10)], "", 2)
    Path("c.toml").write_text("".join(f"[[lines]]\nfrom = [{x}, 0]\nto = [{x}, 99]\n" for x in range(9, 300, 30)))
    flags = "--detector", "fixed", "--box", "50,50,70,70", "--config", "c.toml"
    page.set_viewport_size({"width": 360, "height": 700})
    with served("run", trained, "--source", "filmed.mp4", *flags) as (port, process):
        Screen(page, port)
        expect(page.locator(".tracks img")).to_be_in_viewport(ratio=1)
        seen = []
        while not seen or seen[-1][0] != "The run has ended.":
            seen.append((page.locator("#rate").inner_text(), page.locator(".picture").get_attribute("src")))
        assert all(headline.endswith("1 of 1 live") for headline, _ in seen[:-1])
        assert 3 <= len({address for _, address in seen}) <= 11
        expect(page.locator(".status")).to_have_text("The video has ended.")
        process.wait(30)


def test_it_says_at_the_top_which_camera_is_down_and_why(page, trained, camera):
    refused = camera.address.replace("viewer:", "stranger:")
    with served("run", trained, "--source", camera.address, "--source", refused) as (port, _):
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("#rate.bad")).to_contain_text("1 of 2 live")
        expect(page.locator("#problems")).to_contain_text(re.compile("#1.*(401|password)"))
        assert "p@ss" not in get(port, "/state.json")[1]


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
        expect(page.locator("#rate")).to_have_text("No source is working.")


def test_a_double_click_deletes_one_line_and_a_phone_shows_every_count(cli, page, trained):
    film_passers(20)
    lines = (f'[[lines]]\nname = "line {x}"\nfrom = [{x}, 0]\nto = [{x}, 240]\n' for x in range(40, 300, 40))
    Path("c.toml").write_text("".join(lines))
    with served("run", trained, "--source", "filmed.mp4", "--config", "c.toml", "--history", "h.db") as (port, _):
        Screen(page, port)
        page.get_by_text("Delete").first.dblclick(delay=150)
        expect(page.locator(".note")).to_contain_text("line 40 is deleted")
        page.set_viewport_size({"width": 360, "height": 700})
        expect(page.locator(".counts table")).to_have_count(6)
        assert page.locator(".counts").evaluate("counts => counts.scrollHeight <= counts.clientHeight")
    cli("report", "h.db", "--out", "report.html")
    page.set_content(Path("report.html").read_text())
    assert page.evaluate("[...document.querySelectorAll('td')].every((td) => td.getBoundingClientRect().right <= 360)")


def test_a_black_camera_is_told_everywhere_and_a_second_run_is_refused(cli, page, trained):
    Path("c.toml").write_text("[[zones]]\nbox = [0, 0, 99, 99]")
    with mjpeg_camera(0 * picture()) as address:
        command = "run", trained, "--source", address, "--config", "c.toml", "--history", "h.db"
        with served(*command) as (port, _):
            Screen(page, port)
            expect(page.locator("#problems")).to_contain_text("The picture is dark")
            assert get(port, "/healthz") in [(503, "source 0: dark\n"), (503, "no frames from source 0: down\n")]
            wait_for(lambda: re.search(r'source_state.*state="dark"} 1.0', get(port, "/metrics")[1]))
            assert "occupancy{" not in get(port, "/metrics")[1]
            assert "already counting" in cli.error(*command)


def test_a_camera_that_is_down_at_the_start_shows_its_stored_counts(cli, page, trained, camera):
    film_passers()
    table = '[[cameras]]\nname = "{}"\nsource = "{}"\nlines = [{{name = "kerb", from = [160, 0], to = [160, 240]}}]\n'
    flags = "--config", "c.toml", "--history", "h.db"
    Path("c.toml").write_text(table.format("yard", "filmed.mp4"))
    cli("run", trained, "--start", datetime.now().strftime("%Y-%m-%dT00:00"), *flags)
    down = f"rtsp://127.0.0.1:{free_port()}/down"
    Path("c.toml").write_text(table.format("yard", down) + table.format("gate", camera.address))
    with served("run", trained, *flags) as (port, _):
        page.goto(f"http://127.0.0.1:{port}/")
        yard = page.locator("main > section").first
        expect(yard.locator(".today")).to_be_visible()
        expect(yard.locator(".today")).to_contain_text("kerb")
        yard.get_by_text("Draw a line").click()
        expect(yard.locator(".note")).to_contain_text("no picture to draw on")
