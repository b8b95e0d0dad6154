import logging

from edgecaps import progress


def test_a_log_that_is_no_terminal_gets_progress(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "edgecaps")
    with progress.progress_bar("Asking", 4) as advance, progress.spinner("Watching") as show:
        advance(1)
        monkeypatch.setattr(progress, "LOG_SECONDS", 0)
        advance(1)
        show("5 seconds")
    assert [message.split(",")[0] for message in caplog.messages] == ["Asking: 50%", "Watching: 5 seconds"]
