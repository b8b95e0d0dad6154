import json
import shutil

import pytest

from tests.helpers import save_digits


def edit_record(run, change):
    record = json.loads((run / "run.json").read_text())
    change(record)
    (run / "run.json").write_text(json.dumps(record))


def test_a_run_opens_with_a_setting_that_is_past_its_limit_and_exports_without_its_settings(cli, run):
    edit_record(run, lambda record: record["settings"].update(jitter=5))
    assert "already finished" in cli("train", "--resume", "--out", run).err
    edit_record(run, lambda record: record.pop("settings"))
    assert cli.json("export", run)["gate"][0]["top1"] > 0.9


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda record: record["architecture"].update(version=99), "Upgrade edgecaps"),
        (lambda record: record.update(format=99), "Upgrade edgecaps"),
        (lambda record: record["architecture"].update(channels=3), "does not describe"),
    ],
)
def test_a_record_that_is_newer_or_wrong_is_named(cli, run, change, cause):
    edit_record(run, change)
    assert cause in cli.error("export", run)


def test_without_a_model_the_one_that_was_trained_last_is_used(cli, trained):
    shutil.copytree(trained, "runs/older")
    cli("train", save_digits("d.npz", step=40), "--out", "models/yard", "--epochs", 1, "--vlr", 8)
    assert cli.json("export")["model"] == "models/yard/model.onnx"
