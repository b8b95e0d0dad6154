"""The opening, creation and upgrading of a history."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_format

FORMAT = 3
APPLICATION_ID = int.from_bytes(b"edge", "big")  # tells a history from other SQLite files
QUARTER_HOUR = 900
BUSY_SECONDS = 60  # SQLite waits this long for another program's write to finish.


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Readers do not block the connection, and its commits survive a power cut. Close it with `close_writer`."""
    with errors_named(path), ExitStack() as on_failure:
        database = sqlite3.connect(path.absolute(), BUSY_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False)
        on_failure.callback(database.close)
        if _is_empty(database):
            _advance(database, "schema.sql", 1)
        _check(database, path)
        _upgrade(database)
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
        on_failure.pop_all()
    return database


def close_writer(database: sqlite3.Connection) -> None:
    """Leaves WAL mode unless another connection is open, so that the history can be read in a read-only folder."""
    with closing(database), suppress(sqlite3.Error):
        database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")


@contextmanager
def transaction(path: Path, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
    """Yields a connection whose queries all see one snapshot of the history, even while a run adds to it."""
    if not path.is_file():
        raise UserError(f"There is no history at {path}. Make one with: edgecaps run --history {path}")
    uri = f"{path.absolute().as_uri()}?mode=rw"
    with errors_named(path), closing(sqlite3.connect(uri, BUSY_SECONDS, uri=True)) as database:
        if _is_empty(database):
            raise UserError(f"{path} is empty. Count into it with: edgecaps run --history {path}")
        _check(database, path)
        if writes:
            _upgrade(database)
            database.execute("PRAGMA foreign_keys = ON")
        database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
        yield database
        database.commit()


def _is_empty(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _upgrade(database: sqlite3.Connection) -> None:
    for version in range(_version(database) + 1, FORMAT + 1):
        _advance(database, f"version_{version}.sql", version)


def _advance(database: sqlite3.Connection, script: str, version: int) -> None:
    statements = Path(__file__).with_name(script).read_text("utf-8")
    marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version};"
    try:
        database.executescript(f"BEGIN IMMEDIATE; {statements} {marks} COMMIT;")
    except sqlite3.OperationalError:
        database.rollback()
        if _version(database) < version:  # Otherwise another run has just done the same.
            raise


def _check(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise UserError(f"{path} is another program's database, not a history. Choose another file.")
    check_format(_version(database), FORMAT, path)


@contextmanager
def errors_named(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        advice = "Check the file, its rights and the disk."
        raise UserError(f"{path} cannot be used as a history ({error}). {advice}") from error
