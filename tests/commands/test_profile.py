import json
import os
from pathlib import Path

ORIN_NANO = (
    "RAM 61/76MB CPU [15%@729,off] GR3D_FREQ 63%@[621] cpu@53.9C tj@54.5C VDD_IN 12479mW/9000mW VDD_SOC 2817mW/2817mW"
)


def test_profile_in_full(cli, run, film):
    int8 = cli.json("export", run, "--precision", "int8")["model"]
    command = "profile", run, int8, "--batch", 1, "--batch", 4, "--seconds", 0, "--layers", "--source", film.path
    figures = cli.json(*command, "--report", "report.html", "--budget-ms", 1e6)
    rows = figures["results"]
    assert [(row["precision"], row["batch"]) for row in rows] == [("fp32", 1), ("fp32", 4), ("int8", 1), ("int8", 4)]
    assert all(0 < row["latency_ms"]["min"] <= row["latency_ms"]["p99"] and row["layers_ms"] for row in rows)
    assert figures["fastest"][0]["model"] == min(rows[::2], key=lambda row: row["latency_ms"]["median"])["model"]
    assert list(figures["loops"][0]["stages_ms"]) == ["decode", "detect", "crop", "classify", "track", "output"]
    assert Path("report.html").read_text().count("data:image/svg+xml") == 4
    printed = cli("profile", run, "--batch", 4, "--seconds", 0, "--source", film.path, "--max-frames", 5).out
    assert all(text in printed for text in ("p99", "Fastest at batch 4", "age at result", "such cameras at 30 frames"))


def test_over_budget_exits_non_zero_and_still_prints(cli, trained):
    outcome = cli.attempt("profile", trained, "--batch", 1, "--seconds", 0, "--budget-ms", 0, "--json")
    assert (outcome.code, len(json.loads(outcome.out)["results"])) == (1, 1)
    assert "over the budget" in outcome.err


def test_a_jetsons_power_is_recorded(cli, trained, tmp_path, monkeypatch):
    for name, script in ("tegrastats", f"echo '{ORIN_NANO}'; exec sleep 60"), ("nvpmodel", "echo 'NV Power Mode: 15W'"):
        Path(name).write_text(f"#!/bin/sh\n{script}\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    printed = cli("profile", trained, "--batch", 1, "--seconds", 0.1, "--report", "report.html").out
    assert all(text in printed for text in ("power mode 15W", "VDD_IN 12.5 W", "54 °C"))
    assert "VDD_IN 12.5 W" in Path("report.html").read_text()
