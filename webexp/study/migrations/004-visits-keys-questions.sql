-- A token is one browser's visit. It belongs to nobody until consent is given, and its device is checked.
CREATE TABLE visits (
    token TEXT PRIMARY KEY,
    visit TEXT NOT NULL,
    participant INTEGER REFERENCES participants ON DELETE CASCADE,
    resumed INTEGER NOT NULL DEFAULT 0,  -- it is not the one that took the person's place
    checked INTEGER NOT NULL DEFAULT 0,
    stopped TEXT                         -- 'declined', or why the device will not do
) WITHOUT ROWID;
INSERT INTO visits
    SELECT token, visit, participant, tokens.resumed, started IS NOT NULL,
        CASE status WHEN 'declined' THEN status END
    FROM tokens JOIN participants ON id = participant;
DROP TABLE tokens;
ALTER TABLE visits RENAME TO tokens;
CREATE INDEX tokens_by_visit ON tokens (visit);
CREATE INDEX tokens_by_participant ON tokens (participant);

ALTER TABLE participants ADD COLUMN swapped_keys INTEGER NOT NULL DEFAULT 0;
-- Their lowest test video, which is the same for people who share a set.
ALTER TABLE participants ADD COLUMN video_set INTEGER;
ALTER TABLE participants ADD COLUMN restored INTEGER NOT NULL DEFAULT 0;

-- Which of the group's staircases chooses the video. Until the trial is shown, it has none.
ALTER TABLE trials ADD COLUMN ladder INTEGER;

ALTER TABLE answers ADD COLUMN confidence INTEGER;
ALTER TABLE answers ADD COLUMN confidence_rt_ms REAL;
ALTER TABLE answers ADD COLUMN seen_before INTEGER NOT NULL DEFAULT 0;  -- by the browser's own record
ALTER TABLE answers ADD COLUMN restored INTEGER NOT NULL DEFAULT 0;

CREATE TABLE replies (
    participant INTEGER NOT NULL REFERENCES participants ON DELETE CASCADE,
    question TEXT NOT NULL,
    value TEXT NOT NULL,  -- JSON
    received REAL NOT NULL,
    PRIMARY KEY (participant, question)
) WITHOUT ROWID;
