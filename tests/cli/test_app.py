import subprocess
import sys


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
