-- Times are seconds since 1970 in UTC. docs/history.md describes every table.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    is_named INTEGER NOT NULL,
    path TEXT,
    video TEXT
);

CREATE TABLE coverage (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    began REAL NOT NULL,
    ended REAL NOT NULL,
    regions TEXT NOT NULL
);
CREATE INDEX coverage_by_end ON coverage (ended);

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

CREATE TABLE pictures (
    id INTEGER PRIMARY KEY,
    crossing INTEGER UNIQUE REFERENCES crossings ON DELETE CASCADE,
    reading INTEGER UNIQUE REFERENCES readings ON DELETE CASCADE,
    jpeg BLOB NOT NULL
);

CREATE TABLE checks (
    crossing INTEGER PRIMARY KEY REFERENCES crossings ON DELETE CASCADE,
    verdict TEXT NOT NULL CHECK (verdict IN ('object', 'nothing', 'unclear')),
    label TEXT CHECK ((label IS NOT NULL) = (verdict = 'object'))
);

-- The sums of each quarter of an hour spare a year's report from reading every crossing. Every time zone's days begin on
-- one. Triggers keep them right, also where someone edits the crossings with another program.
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
