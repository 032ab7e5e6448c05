PRAGMA application_id = 1279345224;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE benchmarks (name TEXT PRIMARY KEY, definition TEXT NOT NULL);
INSERT INTO "benchmarks" VALUES('work','{"name": "work", "digest": "44e35bbc7a88ecf2289b", "options": {"n": ["1", "2"], "mode": ["plain", "broken"]}, "metrics": ["size_bytes"], "exclude": [{"n": ["2"], "mode": ["broken"]}], "sources": [], "command": "echo \"size {n}\"; test -z {mode}", "params": {}, "parts": {"shell": "b5bea41b6c623f7c09f1", "setup": "74234e98afe7498fb5da", "params": "44136fa355b3678a1146", "files": "4f53cda18c2baa0c0354", "warmup": "5feceb66ffc86f38d952", "command": "5a29a3a62db34251c457", "prepare": "74234e98afe7498fb5da", "stdout": "74234e98afe7498fb5da", "env": "44136fa355b3678a1146", "options": "64fff0078f4b7d39a2f0"}, "metric_rules": {"size_bytes": "1abc4dc24a271dba2424"}}');
CREATE TABLE configurations (
    id INTEGER PRIMARY KEY,
    benchmark TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    levels TEXT NOT NULL,
    resolved_for TEXT NOT NULL,
    current_levels TEXT,
    UNIQUE (benchmark, fingerprint, levels)
);
INSERT INTO "configurations" VALUES(1,'work','53e3cde68063f1d6f429','{"n": "1", "mode": "broken"}','44e35bbc7a88ecf2289b','["1", "broken"]');
INSERT INTO "configurations" VALUES(2,'work','328394c462e9e23db29d','{"n": "1", "mode": "plain"}','44e35bbc7a88ecf2289b','["1", "plain"]');
INSERT INTO "configurations" VALUES(3,'work','6306b79a281fb6cd63f8','{"n": "2", "mode": "plain"}','44e35bbc7a88ecf2289b','["2", "plain"]');
INSERT INTO "configurations" VALUES(4,'work','','{"n": "1", "mode": "plain"}','44e35bbc7a88ecf2289b','["1", "plain"]');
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
INSERT INTO "contexts" VALUES(1,'30daf81e1a8dd63a','work','a','5764d087f566aa64f3f2',1,'{"cpu_model": "Intel(R) Xeon(R) Processor @ 2.00GHz", "cpus": 2, "physical_cores": 2, "cpu_mhz": 1995.311, "ram_bytes": 25273536512, "os": "Debian GNU/Linux 12 (bookworm)", "virtualisation": "container", "l1d_bytes": 32768, "l1i_bytes": 32768, "l2_bytes": 1048576, "l3_bytes": 37486592, "arch": "x86_64", "kernel": "Linux 7.3.0-fc-v793", "filesystem": "ext4", "python": "3.11.7", "node": null, "version": "1.0"}','{"harness": "0.1.0", "seed": 0, "design": "full", "repeats": {"min": 1, "max": 1, "spread": 0.02}, "vary": [], "definition": "44e35bbc7a88ecf2289b", "metric_rules": {"size_bytes": "1abc4dc24a271dba2424"}}');
INSERT INTO "contexts" VALUES(2,'import/2/0','work','b','',0,'{}','{"imported": "other.csv", "version": "0.1.0"}');
CREATE TABLE decisions (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE journals (
    machine TEXT NOT NULL,
    name TEXT NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (machine, name)
);
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "meta" VALUES('id','712f45348fecda7a');
INSERT INTO "meta" VALUES('site:a','{"inventory": "lab.yaml", "address": {"transport": "local", "host": "", "user": null, "port": null, "key": null, "jump": null}, "python": null, "workdir": "WORKDIR", "scratch": null, "slurm": false}');
CREATE TABLE origins (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE);
INSERT INTO "origins" VALUES(1,'85d932399ba366b2');
INSERT INTO "origins" VALUES(2,'import/24446888c810b949');
CREATE TABLE standings (
    benchmark TEXT NOT NULL,
    machine TEXT NOT NULL,
    pass INTEGER NOT NULL DEFAULT 1,
    fingerprint TEXT,
    identity TEXT,
    PRIMARY KEY (benchmark, machine)
);
INSERT INTO "standings" VALUES('work','a',1,'5764d087f566aa64f3f2','{"hardware": {"cpu_model": "Intel(R) Xeon(R) Processor @ 2.00GHz", "arch": "x86_64", "cpus": 2, "ram_gib": 24}, "version": "1.0", "settings": {"cpus": "4f53cda18c2baa0c0354", "init": "74234e98afe7498fb5da", "env": "44136fa355b3678a1146"}, "placement": null}');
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
INSERT INTO "trials" VALUES(1,1,0,1,1,1,'failed',1.84680200072762090712e-03,0.002591,0.0,1552384,NULL,'2026-12-25T21:56:56.822872Z',1,'the command exited with status 1','load',NULL,NULL,0);
INSERT INTO "trials" VALUES(2,1,1,1,2,1,'ok',1.66261800040956586599e-03,2.40299999999999975425e-03,0.0,1613824,'{"size_bytes": 1}','2026-12-25T21:56:56.866946Z',0,NULL,'load',NULL,NULL,0);
INSERT INTO "trials" VALUES(3,1,2,1,3,1,'ok',4.7837129995969007723e-03,2.19999999999999969885e-03,0.0,1527808,'{"size_bytes": 2}','2026-12-25T21:56:56.886914Z',0,NULL,'load',NULL,NULL,0);
INSERT INTO "trials" VALUES(4,2,0,2,4,1,'ok',0.5,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
CREATE INDEX contexts_by_machine ON contexts (benchmark, machine);
CREATE INDEX trials_by_context ON trials (context);
CREATE INDEX retries ON trials (context) WHERE is_retry;
COMMIT;
