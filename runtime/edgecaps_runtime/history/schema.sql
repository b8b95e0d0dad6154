-- The tables of a history, which is the database of counts and meter readings that `edgecaps run --history` writes. The
-- columns `time`, `began` and `ended` are in seconds since 1970 in UTC. docs/history.md describes every table.

-- There is one row for each camera of each `edgecaps run` command. `is_named` is true if the user gave the camera its
-- name. If the source is a file, `path` is the file's path and `video` is a hash of its content.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    is_named INTEGER NOT NULL,
    path TEXT,
    video TEXT
);

-- A row is a period in which a camera delivered results without a gap, and its set of lines and zones stayed the same.
-- `regions` is JSON that maps the name of each line and zone to the directions that are counted there.
CREATE TABLE coverage (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    began REAL NOT NULL,
    ended REAL NOT NULL,
    regions TEXT NOT NULL
);
CREATE INDEX coverage_by_end ON coverage (ended);

-- A row is one object's crossing of a line, or one visit to a zone. `name` is the name of the line or zone. `direction`
-- is 'in' or 'out' for a line, and 'entries' for a zone. `track` is the object's id within the run. `seconds` is the
-- duration of a zone visit, and is filled in when the visit ends.
CREATE TABLE crossings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    camera TEXT NOT NULL,
    name TEXT NOT NULL,
    direction TEXT NOT NULL,
    label TEXT NOT NULL,
    run INTEGER NOT NULL REFERENCES runs,
    track INTEGER NOT NULL,
    seconds REAL NOT NULL DEFAULT 0
);
CREATE INDEX crossings_by_time ON crossings (time);

-- A row is a change in the reading of the zone `name`. `text` is what the display shows, and `value` is that text as a
-- number. Both are NULL if the display could no longer be read.
CREATE TABLE readings (
    id INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    camera TEXT NOT NULL,
    name TEXT NOT NULL,
    text TEXT,
    value REAL,
    run INTEGER NOT NULL REFERENCES runs
);
CREATE INDEX readings_by_zone ON readings (camera, name, time);

-- A row is the picture of one crossing or of one reading, so only one of `crossing` and `reading` is set.
CREATE TABLE pictures (
    id INTEGER PRIMARY KEY,
    crossing INTEGER UNIQUE REFERENCES crossings ON DELETE CASCADE,
    reading INTEGER UNIQUE REFERENCES readings ON DELETE CASCADE,
    jpeg BLOB NOT NULL
);

-- A row is the user's answer about a crossing's picture in `edgecaps review`. `verdict` says whether the picture shows
-- an object to count. `label` is that object's class, and is set only if the verdict is 'object'.
CREATE TABLE checks (
    crossing INTEGER PRIMARY KEY REFERENCES crossings ON DELETE CASCADE,
    verdict TEXT NOT NULL CHECK (verdict IN ('object', 'nothing', 'unclear')),
    label TEXT CHECK ((label IS NOT NULL) = (verdict = 'object'))
);

-- A row holds the number of crossings, and the sum of their `seconds`, in the quarter of an hour that starts at `time`.
-- A report on a whole year can add up these rows instead of reading every crossing. In every time zone, a day begins at
-- the start of a quarter of an hour, so no row spans two days.
CREATE TABLE quarter_hours (
    time INTEGER NOT NULL,
    camera TEXT NOT NULL,
    name TEXT NOT NULL,
    direction TEXT NOT NULL,
    label TEXT NOT NULL,
    count INTEGER NOT NULL,
    seconds REAL NOT NULL,
    PRIMARY KEY (time, camera, name, direction, label)
) WITHOUT ROWID;

-- These three triggers update `quarter_hours` whenever `crossings` changes, even if another program makes the change.
-- Dividing a time by 900 seconds and multiplying it again rounds it down to the start of its quarter of an hour.
CREATE TRIGGER add_crossing AFTER INSERT ON crossings BEGIN
    INSERT INTO quarter_hours
    VALUES (CAST(new.time AS INTEGER) / 900 * 900, new.camera, new.name, new.direction, new.label, 1, new.seconds)
    ON CONFLICT DO UPDATE SET count = count + 1, seconds = seconds + new.seconds;
END;

CREATE TRIGGER remove_crossing AFTER DELETE ON crossings BEGIN
    UPDATE quarter_hours SET count = count - 1, seconds = seconds - old.seconds
    WHERE (time, camera, name, direction, label)
        = (CAST(old.time AS INTEGER) / 900 * 900, old.camera, old.name, old.direction, old.label);
END;

CREATE TRIGGER change_crossing AFTER UPDATE ON crossings BEGIN
    UPDATE quarter_hours SET count = count - 1, seconds = seconds - old.seconds
    WHERE (time, camera, name, direction, label)
        = (CAST(old.time AS INTEGER) / 900 * 900, old.camera, old.name, old.direction, old.label);
    INSERT INTO quarter_hours
    VALUES (CAST(new.time AS INTEGER) / 900 * 900, new.camera, new.name, new.direction, new.label, 1, new.seconds)
    ON CONFLICT DO UPDATE SET count = count + 1, seconds = seconds + new.seconds;
END;
