import json
from pathlib import Path

import pytest

from tests.helpers import digit_images, read_events, save_digits, save_image
from tests.runtime.scenes import sheet

CONFIG = """
model = '{model}'
source = "sheet.png"
detector =\xa0"Glyphs"
threshold = 0
max-frames = 1
events = "from-config"

[[zones]]
name = "meter"
polygon = [[0, 0], [200, 0], [200, 90], [0, 90]]
reading = true
"""


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_config_sets_flags_and_flags_win(cli, trained, encoding, newline):
    save_image(Path("sheet.png"), sheet(digit_images()[0][[401, 1, 701]], [24] * 3)[0])
    Path("c.toml").write_text(CONFIG.format(model=trained), encoding, newline=newline)
    cli("run", "--config", "c.toml")
    cli("run", "--threshold", 1, "--config", "c.toml", "--events", "from-flag")
    assert [read_events(name)[0]["readings"]["meter"] for name in ("from-config", "from-flag")] == ["407", None]


def test_a_training_config(cli):
    Path("c.toml").write_text(f'data = "{save_digits("d.npz")}"\nvlr = 10\nepochs = 9\nflip = true\nbatch_size = 50')
    cli("train", "--config", "c.toml", "--epochs", 1, "--no-flip", "--out", "run")
    settings = json.loads(Path("run/run.json").read_text())["settings"]
    assert [settings[key] for key in ("vlr", "epochs", "flip", "batch_size")] == ["10x10", 1, False, 50]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("treshold = 0.5", "Did you mean threshold?"),
        ("threshold = 7", "threshold in c.toml"),
        ('detector = "haar"', "'motion'"),
        ("max_frames = [1]", "one value"),
        ("source = yard.mp4", "line 1"),
        ("[[zones]]\nbox = [1, 2, 3, 4]\nreadng = true", "Did you mean reading?"),
        ("[[zones]]\nbox = [1, 2, 3, 4]\ndecimals = 2", "Add: reading = true"),
        ("[[zones]]\nbox = [1, 2, 3, 4]\nreading = true\nrange = [5, 1]", "the lowest and the highest"),
        ("[[lines]]\nfrom = [1, 2]", "lines 1 to in"),
        ("[[lines]]\nfrom = [1, 2]\nto = [1, 2]", "the same point"),
        ("[[lines]]\nfrom = [1, 2]\nto = 5", "a point is x and y"),
        ("[lines]\nfrom = [1, 2]\nto = [3, 4]", "[[lines]]"),
        ("home_assistant = true", "Add: --mqtt"),
        ("[[zones]]\npolygon = [[1, 2]]", "three or more"),
        ("[zones]\nname = 'a'", "[[zones]]"),
        ("[[cameras]]\ndetector = 'face'", "cameras 1 source in c.toml is missing"),
        ("[[cameras]]\nsource = 'a'\nevents = 'e'", "flags go above"),
        ("[cameras]\nsource = 'rtsp://me:secret@camera/'", "[[cameras]]"),
        ("[mqtt]\nhost = 'a'\npassword = 'secret'", "a table with host, password"),
        ("mqtt = ['me', 'secret']", "one value"),
        ("[serve]\nkey = 'secret'", "one value"),
        ("[[cameras]]\nsource = {password = 'secret'}", "one value"),
        ("[[lines]]\nfrom = [1, 2]\nto = [3, 4]\nframe = 640", "width and height"),
        ("[[zones]]\nbox = [1, 2, 3, 4]\nonly = true\nignore = true", "Take out"),
        ("box = [1, 2, 3, 4]", "box = [["),
    ],
)
def test_a_wrong_config_names_the_fix(cli, text, cause):
    Path("c.toml").write_text(text)
    message = cli.error("run", "--config", "c.toml")
    assert cause in message
    assert "secret" not in message


def test_the_example_config_works(cli, trained, film):
    example = Path(__file__).parents[2] / "runtime/deploy/edgecaps.toml"
    assert cli.json("run", trained, "--config", example, "--source", film.path, "--serve", 0)["frames"] == 130


def test_a_limit_holds_for_a_key_as_for_its_flag(cli):
    Path("c.toml").write_text("jitter = 30")
    assert "less than or equal to 3" in cli.error("train", "--config", "c.toml")
