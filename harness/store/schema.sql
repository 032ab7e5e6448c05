-- Format 1. schema.py adds what later formats have.
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- The latest definition of each benchmark, as JSON.
CREATE TABLE benchmarks (name TEXT PRIMARY KEY, definition TEXT NOT NULL);

-- The machine fingerprint and the pass that are current. The fingerprint is NULL until known.
CREATE TABLE standings (
    benchmark TEXT NOT NULL,
    machine TEXT NOT NULL,
    pass INTEGER NOT NULL DEFAULT 1,
    fingerprint TEXT,
    identity TEXT,
    PRIMARY KEY (benchmark, machine)
);

-- What a group of trials has in common. Imported ones have an empty fingerprint, so they are
-- current on any hardware, and the pass of their import. Before format 3 they had pass 0.
CREATE TABLE contexts (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    benchmark TEXT NOT NULL,
    machine TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    pass INTEGER NOT NULL,
    specs TEXT NOT NULL,
    provenance TEXT NOT NULL
);
CREATE INDEX contexts_by_machine ON contexts (benchmark, machine);

-- `levels` is a JSON object of the levels as measured. `current_levels` is a JSON list in the
-- order of the options of the definition whose digest is `resolved_for`; it is NULL if no
-- configuration of that definition has this workload fingerprint. configurations.py says what an
-- import has in place of a fingerprint.
CREATE TABLE configurations (
    id INTEGER PRIMARY KEY,
    benchmark TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    levels TEXT NOT NULL,
    resolved_for TEXT NOT NULL,
    current_levels TEXT,
    UNIQUE (benchmark, fingerprint, levels)
);

-- A plan or an import. A trial's origin and its position there are its identity.
CREATE TABLE origins (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE);

CREATE TABLE trials (
    id INTEGER PRIMARY KEY,
    origin INTEGER NOT NULL REFERENCES origins,
    position INTEGER NOT NULL,
    context INTEGER NOT NULL REFERENCES contexts,
    configuration INTEGER NOT NULL REFERENCES configurations,
    repeat INTEGER NOT NULL,
    status TEXT NOT NULL,
    time_s REAL,
    user_s REAL,
    system_s REAL,
    max_rss_bytes INTEGER,
    metrics TEXT,  -- a JSON object
    started_at TEXT,
    exit_code INTEGER,
    error TEXT,
    disturbance TEXT,  -- empty if none was seen, NULL if nobody looked
    environment_size INTEGER,
    aslr TEXT,
    is_retry INTEGER NOT NULL DEFAULT 0,  -- supersedes earlier failures of the same repeat
    UNIQUE (origin, position)
);
CREATE INDEX trials_by_context ON trials (context);
CREATE INDEX retries ON trials (context) WHERE is_retry;

-- How far each journal has been collected.
CREATE TABLE journals (
    machine TEXT NOT NULL,
    name TEXT NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (machine, name)
);

-- What a design that goes in rounds has decided so far, as JSON.
CREATE TABLE decisions (key TEXT PRIMARY KEY, value TEXT NOT NULL);
