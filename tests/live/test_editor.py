"""Edits through the live page's routes, beside a loop that the test steps frame by frame."""

import stat
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st

import edgecaps
from edgecaps.live.history import history_sinks
from edgecaps.live.models import Models
from edgecaps.live.page.editor import Editor
from edgecaps.live.page.site import LivePage
from edgecaps.live.running import build_runner
from edgecaps.options.cameras import RunOptions
from edgecaps.options.config_document import ConfigDocument, put
from tests.commands.test_train_detector import film_walkers

GATE = {"points": [[80, 0], [80, 120]], "frame": [160, 120]}
BOX = {"points": [[10, 10], [60, 10], [60, 90], [10, 90]], "frame": [160, 120]}
CONFIG = """# The yard, as seen from the shed.
threshold = 0  # Name everything.

# The west end.
[[lines]]
from = [50, 0]  # by the tree
to = [50, 120]

# The lawn.
[[Zones]]
Name = "lawn"
box = [60, 0, 100, 120]
# only = true

# The east end.
[[lines]]
from = [110, 0]
to = [110, 120]
"""


class Session:
    def __init__(self, runner, sinks, page):
        self.results, self.sinks, self.client = runner.results(), sinks, page.app().test_client()

    def play(self, frames=10**6):
        """Returns the total of each line and zone of the last result."""
        for _, result in zip(range(frames), self.results, strict=False):
            for sink in self.sinks:
                sink.write(result)
        kinds = "in", "out", "entries"
        return {name: sum(sum(own.get(kind, {}).values()) for kind in kinds) for name, own in result.counts.items()}

    def edit(self, route, source=0, **fields):
        reply = self.client.post(route, json={"source": source, **fields})
        return reply.json if reply.status_code == 200 else reply.text


@contextmanager
def session(**flags):
    options = RunOptions.parse(**{"source": "yard.mp4"} | flags)
    runner = build_runner(options, Models())
    locks = ExitStack()
    history = history_sinks(options.history, options, runner, locks)[0] if options.history else []
    page = LivePage(runner.stats, runner.health, Editor(options, runner), None)
    with locks, closing((own := Session(runner, [page, *history], page)).results):
        own.play(len(runner.sources) * 8)
        yield own
    for sink in history:
        sink.close()


@pytest.fixture(autouse=True)
def yard():
    film_walkers(Path("yard.mp4"))
    Path("yard.toml").write_text(CONFIG)


def test_a_line_counts_at_once_and_takes_its_counts_to_a_new_name():
    with session(config="yard.toml", history="h.db", start="2026-03-14T08:00Z") as page:
        page.edit("/add", kind="lines", outline=GATE)
        assert 0 < page.play(100)["line 3"] < 12
        page.edit("/change", name="line 3", new_name='the "gate" \\ é')
        page.edit("/delete", name="line 1")
        totals = page.play()
    with session(config="yard.toml") as page:
        assert totals == page.play() == totals | {'the "gate" \\ é': 12}
    rows = edgecaps.report("h.db", interval="1s")
    assert sum(row["count"] for row in rows if "gate" in row["name"]) == 12
    coverage = {row["name"]: row["coverage"] for row in rows}
    assert coverage == {"line 1": 0, "line 2": 1, "lawn": 1, 'the "gate" \\ é': 1}


def test_an_edit_shows_in_the_counts_while_no_frame_comes():
    with session(config="yard.toml") as page:
        page.play(100)
        before = page.client.get("/state.json").json["sources"][0]["counts"]
        page.edit("/change", name="line 1", new_name="west")
        after = page.edit("/delete", name="lawn")["sources"][0]["counts"]
        assert after == {"west": before["line 1"], "line 2": before["line 2"]}


def test_a_line_that_takes_a_deleted_ones_name_doubles_no_count():
    with session(config="yard.toml", history="h.db", start="2026-03-14T08:00Z") as page:
        page.edit("/add", kind="lines", outline=GATE | {"points": [[110, 1], [110, 119]]})
        page.play(100)
        page.edit("/delete", name="line 2")
        page.edit("/change", name="line 3", new_name="line 2")
        assert page.play()["line 2"] == 12
    assert sum(row["count"] for row in edgecaps.report("h.db") if row["name"] == "line 2") == 12


def test_moving_a_line_or_a_zone_over_objects_counts_none_of_them():
    with session(config="yard.toml") as page:
        before = page.play(1)
        for x in 1, 159, 1:
            page.edit("/change", name="line 2", outline=GATE | {"points": [[x, 0], [x, 120]]})
            page.edit("/change", name="lawn", outline=BOX | {"points": [[0, 0], [x, 0], [x, 120], [0, 120]]})
            assert page.play(1) == before


def test_the_config_keeps_its_comments_order_rights_and_link():
    Path("yard.toml").write_bytes(CONFIG.replace("\n", "\r\n").encode())
    Path("yard.toml").chmod(0o640)
    Path("link.toml").symlink_to("yard.toml")
    with session(config="link.toml") as page:
        with Path("yard.toml").open("a") as file:
            file.write("# Typed while it runs.\n")
        page.edit("/change", name="lawn", new_name="grass", outline=BOX, use="only")
        page.edit("/delete", name="line 1")
        assert "line 1" not in Path("yard.toml").read_text()
        page.edit("/restore")
    text = Path("yard.toml").read_text()
    assert [line for line in text.splitlines() if "#" in line] == [
        *(line for line in CONFIG.splitlines() if "#" in line),
        "# Typed while it runs.",
    ]
    assert '# The lawn.\n[[Zones]]\nName = "grass"\nbox = [10, 10, 60, 90]\n' in text
    assert Path("yard.toml").read_bytes().count(b"\r\n") == text.count("\n")
    assert stat.S_IMODE(Path("yard.toml").stat().st_mode) == 0o640
    assert Path("link.toml").is_symlink()


@pytest.mark.parametrize(
    "config",
    [
        "",
        'source = ["yard.mp4", "gate.mp4"]',
        '[[cameras]]\nsource = "gate.mp4"\n[[cameras]]\nsource = "yard.mp4"',
        'cameras = [{source = "gate.mp4"}, {source = "yard.mp4"}]',
    ],
)
def test_a_line_belongs_to_the_camera_that_it_was_drawn_on(config):
    film_walkers(Path("gate.mp4"))
    Path("c.toml").write_text(config)
    with session(config="c.toml", source=["yard.mp4", "gate.mp4"]) as page:
        page.play(200)
        sources = page.edit("/add", source=1, kind="lines", outline=GATE)["sources"]
        assert [len(source["regions"]) for source in sources] == [0, 1]
    for source, lines in ("yard.mp4", 0), ("gate.mp4", 1):
        assert len(RunOptions.parse(config="c.toml", source=source).each_camera()[0].lines) == lines


def test_each_camera_has_its_own_undo_and_its_own_names():
    film_walkers(Path("gate.mp4"))
    Path("c.toml").touch()
    with session(config="c.toml", source=["yard.mp4", "gate.mp4"]) as page:
        page.play(200)
        for source in 0, 1:
            page.edit("/add", source=source, kind="lines", outline=GATE)
        page.edit("/change", source=0, name="line 1", new_name="gate")
        counted = page.play(120) and page.client.get("/state.json").json["sources"][1]["counts"]["line 1"]
        # The table has the new name and the old counts before any further frame.
        assert page.edit("/change", source=1, name="line 1", new_name="gate")["sources"][1]["counts"] == {
            "gate": counted
        }
        assert counted != {"in": {}, "out": {}}
        for source in 0, 1:
            page.edit("/delete", source=source, name="gate")
        assert [len(source["regions"]) for source in page.edit("/restore", source=0)["sources"]] == [1, 0]


def test_a_huge_request_is_refused_before_it_is_parsed():
    with session(config="yard.toml") as page:
        assert page.client.post("/add", json={"outline": {"points": [[1, 1]] * 20_000}}).status_code == 413


def test_a_cameras_key_holds_no_secret_and_outlasts_a_new_password():
    def key(source):
        return RunOptions.parse(source=source).each_camera()[0].key

    assert key("rtsp://me:hunter2@nvr/TOKEN1") == key("rtsp://me:other@nvr/TOKEN1") != key("rtsp://me:other@nvr/TOKEN2")
    assert key("rtsp://me:hunter2@nvr/TOKEN1")[:-6] == "rtsp://nvr "


@pytest.mark.parametrize(
    "secret", ["", 'token = "hunter2"', '# mqtt = "mqtt://me:hunter2@${HOST}"', "# nvr:554/hunter2"]
)
def test_a_read_only_config_is_offered_for_download_without_its_secrets(secret):
    Path("yard.toml").write_text(text := f"{secret}\n{CONFIG}")
    Path("yard.toml").chmod(0o444)
    with session(config="yard.toml") as page:
        assert page.edit("/add", kind="zones", outline=BOX)["why_unsaved"] == "yard.toml is read-only."
        assert page.play()["zone 1"] > 0
        Path("new.toml").write_text(download := page.client.get("/config.toml").text)
    assert Path("yard.toml").read_text() == text
    assert "hunter2" not in download
    assert ("# The lawn." in download) == (not secret)
    assert [zone.name for zone in RunOptions.parse(config="new.toml").zones] == ["lawn", "zone 1"]


def test_a_wrong_edit_is_refused_with_its_cause_and_changes_nothing():
    refusals = [
        ("/change", {"name": "lawn", "new_name": "line 1"}, "same name"),
        ("/change", {"name": "lawn", "new_name": 'a"\nserve = 1'}, "new_name"),
        ("/change", {"name": "lawn", "threshold": 1}, "threshold"),
        ("/change", {"name": "line 1", "outline": GATE | {"points": [[900, 0], [900, 9]]}}, "wholly outside"),
        ("/add", {"kind": "lines", "outline": GATE | {"points": [[9, 9], [9, 9]]}}, "same point"),
        ("/add", {"kind": "zones", "outline": GATE}, "no area"),
        ("/add", {"kind": "cameras", "outline": GATE}, "kind"),
        ("/add", {"kind": "lines", "outline": GATE, "source": -1}, "no picture"),
        ("/delete", {"name": "gone"}, "no longer"),
        ("/restore", {}, "cannot be undone"),
    ]
    with session(config="yard.toml") as page:
        for route, fields, cause in refusals:
            assert cause in page.edit(route, **fields)
        assert page.play().keys() == {"line 1", "line 2", "lawn"}
    assert Path("yard.toml").read_text() == CONFIG


LAYOUTS = [
    CONFIG,
    "lines = [{from = [1, 1], to = [2, 2]}]  # inline\n[[cameras]]\nsource = 1\n[[cameras]]\nsource = 2",
    "[[cameras]]\nsource = 1\n[[lines]]\nto = [\n  1,\n  2]\n# Own.\n[[cameras.zones]]\n[[cameras]]\nsource = 2\n",
]
EDITS = st.tuples(st.sampled_from(["add", "put", "delete"]), st.sampled_from(["lines", "zones"]), st.integers(0, 5))


@given(st.sampled_from(LAYOUTS), st.lists(st.tuples(EDITS, st.text(max_size=5)), max_size=8))
def test_any_edits_change_the_text_as_they_would_its_values(text, edits):
    text = text.replace("Zones", "zones").replace("Name =", "name =")
    values, comments = tomli.loads(text), [line for line in text.splitlines() if line.startswith("#")]
    for (action, kind, number), name in edits:
        document, cameras = ConfigDocument(text), values.get("cameras", [])
        camera = [None, *range(len(cameras))][number % (len(cameras) + 1)]
        tables = (values if camera is None else cameras[camera]).setdefault(kind, [])
        if action == "add":
            document.add(kind, camera, {"name": name})
            tables.append({"name": name})
        elif tables and action == "put":
            put(document.tables(kind, camera)[number % len(tables)], "name", name)
            tables[number % len(tables)]["name"] = name
        elif tables:
            document.delete(kind, camera, number % len(tables))
            del tables[number % len(tables)]
        text = document.text()

    def pruned(table):
        own = {key: value for key, value in table.items() if value != []}
        return own | {"cameras": [pruned(camera) for camera in table.get("cameras", [])]}

    assert pruned(tomli.loads(text)) == pruned(values)
    assert [line for line in text.splitlines() if line.startswith("#")] == comments
