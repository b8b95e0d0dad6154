-- What format version 2 adds to schema.sql. A new history gets both files, and an older one gets this one.

-- `start` is when a video began. `outlines` is JSON with the points of each line and zone, and `classes` a JSON list.
ALTER TABLE runs ADD start REAL;
ALTER TABLE runs ADD outlines TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD classes TEXT NOT NULL DEFAULT '[]';
UPDATE runs SET start = (SELECT min(began) FROM coverage WHERE run = runs.id) WHERE video IS NOT NULL;
CREATE INDEX runs_by_video ON runs (video);

-- `stored` is when a picture was written, from which it expires.
ALTER TABLE pictures ADD stored REAL NOT NULL DEFAULT 0;
CREATE INDEX pictures_by_age ON pictures (stored);

-- A row is a check whose crossing has been deleted. It waits for a recount that has the same crossing, `seconds` after
-- the video's start.
CREATE TABLE kept_checks (
    id INTEGER PRIMARY KEY,
    video TEXT NOT NULL,
    seconds REAL NOT NULL,
    name TEXT NOT NULL,
    direction TEXT NOT NULL,
    track INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    label TEXT
);

CREATE TRIGGER keep_check BEFORE DELETE ON crossings BEGIN
    INSERT INTO kept_checks
    SELECT NULL, video, old.time - start, old.name, old.direction, old.track, verdict, label FROM checks, runs
    WHERE crossing = old.id AND runs.id = old.run AND start IS NOT NULL;
END;
