CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- The stimuli are described here too, so that an export needs nothing but this file.
CREATE TABLE IF NOT EXISTS files (
    file TEXT PRIMARY KEY, condition TEXT, design TEXT, distractors INTEGER, frames INTEGER NOT NULL, speed REAL
);
CREATE TABLE IF NOT EXISTS videos (
    id INTEGER PRIMARY KEY,
    file TEXT NOT NULL,
    row INTEGER NOT NULL,
    stimulus TEXT NOT NULL,
    label INTEGER NOT NULL,
    rank INTEGER NOT NULL,          -- within its file and label; a pool is the lowest ranks
    crossings INTEGER,
    held INTEGER NOT NULL DEFAULT 0,  -- people with a place who have it
    uses INTEGER NOT NULL DEFAULT 0   -- those, and anyone else who was shown it
);
CREATE INDEX IF NOT EXISTS videos_by_use ON videos (file, label, held, uses, rank);

CREATE TABLE IF NOT EXISTS texts (version TEXT PRIMARY KEY, content TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS participants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    observer TEXT NOT NULL UNIQUE,
    recruiter_id TEXT NOT NULL UNIQUE,
    recruiter_study TEXT NOT NULL,
    recruiter_session TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'entered',
    group_name TEXT,
    position INTEGER NOT NULL DEFAULT 0,  -- of the next trial
    texts TEXT,                           -- the version that they consented to
    device TEXT,
    entered REAL NOT NULL,
    consented REAL,
    started REAL,
    finished REAL,
    last_seen REAL NOT NULL,
    automation INTEGER NOT NULL DEFAULT 0,
    resumed INTEGER NOT NULL DEFAULT 0,
    late INTEGER NOT NULL DEFAULT 0,
    failed_practice INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS participants_by_status ON participants (status, last_seen);

CREATE TABLE IF NOT EXISTS tokens (
    token TEXT PRIMARY KEY,
    visit TEXT NOT NULL,
    participant INTEGER NOT NULL REFERENCES participants ON DELETE CASCADE,
    resumed INTEGER NOT NULL,
    UNIQUE (participant, visit)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS trials (
    participant INTEGER NOT NULL REFERENCES participants ON DELETE CASCADE,
    position INTEGER NOT NULL,
    phase TEXT NOT NULL,
    file TEXT NOT NULL,
    label INTEGER NOT NULL,
    video INTEGER,                        -- NULL once a time-out has freed it
    reused INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (participant, position)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS showings (
    participant INTEGER NOT NULL REFERENCES participants ON DELETE CASCADE,
    position INTEGER NOT NULL,
    showing TEXT NOT NULL,
    sent REAL NOT NULL,
    PRIMARY KEY (participant, position, showing)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS answers (
    participant INTEGER NOT NULL REFERENCES participants ON DELETE CASCADE,
    position INTEGER NOT NULL,
    showing TEXT NOT NULL,
    response INTEGER NOT NULL,
    rt_ms REAL NOT NULL,
    duration_ms REAL NOT NULL,
    dropped_frames INTEGER NOT NULL,
    refresh_hz REAL NOT NULL,
    size_px REAL NOT NULL,
    plays INTEGER NOT NULL,
    hidden INTEGER NOT NULL,
    unfocused INTEGER NOT NULL,
    scripted INTEGER NOT NULL,
    -- The rest is what the server saw.
    showings INTEGER NOT NULL,
    elapsed_ms REAL NOT NULL,
    resumed INTEGER NOT NULL,
    late INTEGER NOT NULL,
    received REAL NOT NULL,
    PRIMARY KEY (participant, position)
) WITHOUT ROWID;
