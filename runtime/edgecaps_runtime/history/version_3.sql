-- What format version 3 adds.

-- `is_guessed` is true if nothing stated `start`. Such a run neither gives up hours to another, nor takes them.
ALTER TABLE runs ADD is_guessed INTEGER NOT NULL DEFAULT 0;

-- A row is the last finished file of a folder whose run has not ended. `key` is a digest of the settings and of the
-- files up to that one, which begins `began` seconds into the recording. The rows before the time `until` are final.
-- `damage` is JSON with the names of the damaged files so far, by their position.
CREATE TABLE bookmarks (
    video TEXT PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    key TEXT NOT NULL,
    began REAL NOT NULL,
    until REAL NOT NULL,
    damage TEXT NOT NULL
);
