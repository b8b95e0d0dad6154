import json
from pathlib import Path

RELEASE = "598a647"


def test_a_refitted_run_scores_as_it_did_and_its_gate_claims_nothing_held_out(cli):
    assert cli.json("eval", "refitted", "groups.npz")["top1"] == json.loads(Path("top1.json").read_text())
    exported = cli.json("export", "refitted", "--precision", "fp16")
    assert (exported["held_out"], exported["gate"][-1]["top1"]) == (0, None)
    assert exported["gate"][-1]["agreement"] > 0.9


def test_a_half_trained_run_resumes_to_the_weights_of_an_unbroken_one(cli):
    assert "Resuming after epoch 1" in cli("train", "--resume", "--out", "half", "--device", "cpu").err
    assert Path("half/weights.safetensors").read_bytes() == Path("refitted/weights.safetensors").read_bytes()


def test_a_config_with_count_only_counts(cli, film):
    assert cli.json("run", "refitted", "--config", "yard.toml")["counts"]["zone 1"]["entries"] == {
        "unknown": len(film.actors)
    }


def test_a_detector_finds_what_it_did_and_converts_without_gaining_a_pyramid(cli):
    before = json.loads(Path("f1.json").read_text())
    assert before > 0.8
    converted = cli.json("export", "detector", "--precision", "fp16")["detector"]["model"]
    for model in "detector", converted:
        assert cli.json("eval", model, "drone.mp4", "--last", 40)["f1"] >= before - 0.03
    assert b'"pyramid": false' in Path(converted).read_bytes()


def test_a_half_trained_detector_resumes(cli):
    resumed = cli("train-detector", "drone.mp4", "--out", "half_detector", "--last", 40, "--resume", "--device", "cpu")
    assert "Resuming after round 1" in resumed.err
    assert Path("half_detector/detector.onnx").exists()
