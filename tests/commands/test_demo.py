import shutil
from pathlib import Path

import pytest


@pytest.mark.full
def test_the_demo_counts_real_vehicles_by_class(cli):
    figures = cli.json("demo", "--epochs", 1, "--steps", 16)
    assert figures["recall"] > 0.85
    assert figures["counts"]["right"]["out"]["car"] >= 10
    assert Path(figures["video"]).stat().st_size > 100_000


def test_it_does_not_replace_a_run_of_ones_own(cli, arcface):
    shutil.copytree(arcface, "demo/run")
    assert "a run of your own" in cli.error("demo")
