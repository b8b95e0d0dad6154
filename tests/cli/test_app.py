import subprocess
import sys
from pathlib import Path

import pytest


def imported_by(*words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "edgecaps", *map(str, words)], capture_output=True, text=True
    )
    assert done.returncode == 0
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {"torch", "cv2", "onnxruntime", "onnx"}


def test_run_and_quantizing_never_import_torch(run, film):
    assert "torch" not in imported_by("run", run, "--source", film.path, "--max-frames", 20)
    assert "torch" not in imported_by("export", run, "--precision", "int8")


def test_without_a_run_the_fix_is_to_train(cli):
    assert "edgecaps train" in cli.error("export")


def test_research_flags_have_a_section_of_their_own(cli):
    usual, research = cli("train", "--help").out.split("Research options:")
    assert all(flag in usual and f"  {flag} " not in research for flag in ("--epochs", "--out", "--config"))
    assert all(flag in research and flag not in usual for flag in ("--anchor-weight", "--inputs", "--arcface-scale"))


@pytest.mark.parametrize("command", ["eval", "collect", "profile"])
def test_only_run_has_a_flag_for_the_start(cli, command):
    assert "No such option" in cli.error(command, "--start", "2026-03-14T08:00")
    assert "--start" in cli("run", "--help").out


def test_a_start_in_a_config_is_accepted_by_a_command_that_has_no_use_for_it(cli, film):
    Path("c.toml").write_text("start = 2026-03-14T08:00:00Z")
    outcome = cli("collect", "--config", "c.toml", "--source", film.path, "--out", "crops", "--max-frames", 1)
    assert "--start" not in outcome.err
