"""The tables of an assignment's store. Work, results and marks are added to, and never deleted."""

VERSION = 1

SCHEMA = """
CREATE TABLE assignment (  -- one row
    name TEXT PRIMARY KEY,
    info BLOB,  -- AssignmentInfo, as JSON
    rules BLOB,  -- Rules, as JSON. NULL unless the service hosts it
    origin BLOB  -- Origin, as JSON. NULL until the service has started with it
) WITHOUT ROWID;

CREATE TABLE people (
    id TEXT PRIMARY KEY,
    name TEXT,
    role TEXT NOT NULL DEFAULT 'student' CHECK (role IN ('student', 'ta', 'instructor')),
    group_name TEXT,
    is_enrolled INTEGER NOT NULL DEFAULT 1
) WITHOUT ROWID;

CREATE TABLE files (  -- the bytes of every file handed in, each once
    digest BLOB PRIMARY KEY,  -- SHA-256
    data BLOB NOT NULL
);

CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    student TEXT NOT NULL REFERENCES people,
    number INTEGER NOT NULL,
    submitted TEXT,  -- ISO 8601, if it is known
    late INTEGER,  -- the flag of an LMS
    fingerprint TEXT NOT NULL,  -- of the work
    filename TEXT,  -- of an upload to the service
    upload BLOB REFERENCES files,
    submission BLOB,  -- from `grade run`: a Submission as MessagePack, its files as digests
    source TEXT,  -- from `grade run`: the file, folder or zip that was named
    is_waiting INTEGER NOT NULL DEFAULT 1,
    dropped TEXT,  -- when it was taken out of the class
    original INTEGER REFERENCES attempts,  -- of a group member's copy of an upload
    CHECK ((upload IS NULL) != (submission IS NULL))
);
CREATE INDEX attempts_by_student ON attempts (student);
CREATE INDEX attempts_by_original ON attempts (original) WHERE original IS NOT NULL;

CREATE TABLE results (  -- every grading of an attempt. The newest applies
    id INTEGER PRIMARY KEY,
    attempt INTEGER NOT NULL REFERENCES attempts,
    time TEXT NOT NULL,
    fingerprint TEXT NOT NULL,  -- of the assignment and the software that graded it
    seed TEXT NOT NULL,  -- text, as it may not fit into 64 bits
    status TEXT NOT NULL,
    contents TEXT NOT NULL,
    report BLOB NOT NULL  -- the automatic Report, as JSON
);
CREATE INDEX results_by_attempt ON results (attempt);

CREATE TABLE marks (  -- every change to a mark. The newest applies
    revision INTEGER PRIMARY KEY,
    student TEXT NOT NULL,  -- or * for the class
    question TEXT NOT NULL,  -- empty for the whole submission
    field TEXT NOT NULL,
    value,  -- NULL takes the mark away
    author TEXT REFERENCES people,  -- NULL for an edit of marks.csv
    time TEXT NOT NULL
);

CREATE TABLE reviews (  -- the attempt that a marker had open when they last saved points
    student TEXT NOT NULL,
    question TEXT NOT NULL,
    attempt INTEGER NOT NULL,  -- 0 if there was none
    PRIMARY KEY (student, question)
) WITHOUT ROWID;

CREATE TABLE rubric_items (
    id INTEGER PRIMARY KEY,
    question TEXT NOT NULL,
    text TEXT NOT NULL,
    points REAL NOT NULL,
    original TEXT,  -- its text in the assignment. NULL if a marker added it
    is_removed INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE rubric_ticks (  -- how a mark was made up. The mark itself is in `marks`
    question TEXT NOT NULL,
    student TEXT NOT NULL,
    items TEXT NOT NULL,  -- the ids of the ticked items, as JSON
    adjustment REAL NOT NULL,
    points REAL NOT NULL,  -- what they came to. A mark with other points was given elsewhere
    PRIMARY KEY (question, student)
) WITHOUT ROWID;

CREATE TABLE names_hidden (  -- the markers who chose not to see students' names
    marker TEXT PRIMARY KEY
) WITHOUT ROWID;

CREATE TABLE choices (  -- a person made an attempt count in the service. The newest applies
    student TEXT NOT NULL REFERENCES people,
    attempt INTEGER REFERENCES attempts,  -- NULL leaves it to the rules again
    newest_attempt INTEGER NOT NULL  -- of the class at the time, as later work ends the choice
);

CREATE TABLE events (  -- what people did in the service, apart from giving marks
    time TEXT NOT NULL,
    author TEXT NOT NULL REFERENCES people,
    student TEXT,  -- NULL for the class
    text TEXT NOT NULL
);

CREATE TABLE regrades (  -- how things stood before each regrade in the service
    newest_result INTEGER NOT NULL,
    info BLOB NOT NULL  -- AssignmentInfo, as JSON
);

CREATE TABLE regrade_requests (  -- a student asks that a person look at one question again
    id INTEGER PRIMARY KEY,
    student TEXT NOT NULL REFERENCES people,
    question TEXT NOT NULL,
    reason TEXT NOT NULL,
    score NUMERIC,  -- of the question at the time
    time TEXT NOT NULL,
    reply TEXT,  -- NULL while the request is open
    replied_by TEXT REFERENCES people,
    reply_time TEXT
);

CREATE TABLE notices (  -- what an edit of marks.csv removed, or was not allowed to
    time TEXT NOT NULL,
    text TEXT NOT NULL,
    is_shown INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE exports (  -- every file that `grade export` wrote, which a later one may replace
    digest BLOB PRIMARY KEY  -- SHA-256
) WITHOUT ROWID;

CREATE TABLE last_scores (  -- as the last finished run left them
    student TEXT PRIMARY KEY,
    automatic NUMERIC,
    final NUMERIC
) WITHOUT ROWID;
"""
