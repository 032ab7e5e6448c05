PRAGMA application_id = 1279345224;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE benchmarks (name TEXT PRIMARY KEY, definition TEXT NOT NULL);
INSERT INTO "benchmarks" VALUES('work','{"name": "work", "digest": "8dfd3cfb60e77a991cd3", "options": {"n": ["1", "2", "3"], "input": ["text"]}, "metrics": ["rps"], "exclude": [], "sources": [], "command": "echo \"rate $(cat built)\"", "params": {}, "parts": {"build": "29e7778612f900f16c2e", "stdin": "48aed2374cea5f3bbbee", "check": "ea00186c9f5d0f161b96", "service": "1f3413a688feb58420a3", "inputs": "027b4e65a04482c0066f", "shell": "b5bea41b6c623f7c09f1", "setup": "74234e98afe7498fb5da", "params": "44136fa355b3678a1146", "files": "4f53cda18c2baa0c0354", "warmup": "5feceb66ffc86f38d952", "command": "8d6904e20932fd275d5c", "prepare": "a71605d1860407880db7", "stdout": "74234e98afe7498fb5da", "env": "44136fa355b3678a1146", "options": "3450d6698cbe757b82b6"}, "metric_rules": {"rps": "da707b9b672fb30d0f10"}, "conditions": ["input"], "objective": {"metric": "rps", "maximize": true, "where": []}, "constraints": [], "files": {"input text": "f7fea2a55620"}, "recipe": {"command": ["echo \"rate $(cat built)\""], "shell": true, "build": "echo {n} > built", "service": ["echo up; sleep 60"], "stdin": "input", "stdout": null, "env": {}, "fixed_env": [], "params": {}, "vocabulary": {}, "groups": {}, "has_port": true}}');
CREATE TABLE checksums (name TEXT PRIMARY KEY, last INTEGER, crc INTEGER);
INSERT INTO "checksums" VALUES('benchmarks',1,364767929);
INSERT INTO "checksums" VALUES('standings',1,2319210655);
INSERT INTO "checksums" VALUES('contexts',2,3267925031);
INSERT INTO "checksums" VALUES('configurations',4,3010570463);
INSERT INTO "checksums" VALUES('origins',2,1991535725);
INSERT INTO "checksums" VALUES('trials',4,3331001097);
CREATE TABLE configurations (
    id INTEGER PRIMARY KEY,
    benchmark TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    levels TEXT NOT NULL,
    resolved_for TEXT NOT NULL,
    current_levels TEXT,
    UNIQUE (benchmark, fingerprint, levels)
);
INSERT INTO "configurations" VALUES(1,'work','190dd0cc18fe2b77152d','{"n": "2", "input": "text"}','8dfd3cfb60e77a991cd3','["2", "text"]');
INSERT INTO "configurations" VALUES(2,'work','0dcc4d6e6c38f76ca723','{"n": "1", "input": "text"}','8dfd3cfb60e77a991cd3','["1", "text"]');
INSERT INTO "configurations" VALUES(3,'work','c5b0a423475c0180616a','{"n": "3", "input": "text"}','8dfd3cfb60e77a991cd3','["3", "text"]');
INSERT INTO "configurations" VALUES(4,'work','','{"n": "1", "input": "text"}','8dfd3cfb60e77a991cd3','["1", "text"]');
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
INSERT INTO "contexts" VALUES(1,'46e1e18643914fe8','work','a','5764d087f566aa64f3f2',1,'{"cpu_model": "Intel(R) Xeon(R) Processor @ 2.00GHz", "cpus": 2, "physical_cores": 2, "cpu_mhz": 1995.307, "ram_bytes": 25273536512, "os": "Debian GNU/Linux 12 (bookworm)", "virtualisation": "container", "l1d_bytes": 32768, "l1i_bytes": 32768, "l2_bytes": 1048576, "l3_bytes": 37486592, "arch": "x86_64", "kernel": "Linux 7.3.0-fc-v793", "filesystem": "ext4", "python": "3.11.7", "node": null, "version": "1.0"}','{"harness": "0.1.0", "seed": 0, "design": "full", "repeats": {"min": 1, "max": 1, "spread": 0.02}, "vary": [], "definition": "8dfd3cfb60e77a991cd3", "metric_rules": {"rps": "da707b9b672fb30d0f10"}}');
INSERT INTO "contexts" VALUES(2,'import/2/0','work','b','',0,'{}','{"imported": "other.csv", "version": "0.1.0"}');
CREATE TABLE decisions (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE journals (
    machine TEXT NOT NULL,
    name TEXT NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (machine, name)
);
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "meta" VALUES('id','5f1cceba3688b861');
INSERT INTO "meta" VALUES('site:a','{"inventory": "lab.yaml", "address": {"transport": "local", "host": "", "user": null, "port": null, "key": null, "jump": null}, "python": null, "workdir": "WORKDIR", "scratch": null, "slurm": false}');
CREATE TABLE origins (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE);
INSERT INTO "origins" VALUES(1,'5fa7c1ebd408f6e2');
INSERT INTO "origins" VALUES(2,'import/fbb92e9a2718ef25');
CREATE TABLE standings (
    benchmark TEXT NOT NULL,
    machine TEXT NOT NULL,
    pass INTEGER NOT NULL DEFAULT 1,
    fingerprint TEXT,
    identity TEXT,
    PRIMARY KEY (benchmark, machine)
);
INSERT INTO "standings" VALUES('work','a',1,'5764d087f566aa64f3f2','{"hardware": {"cpu_model": "Intel(R) Xeon(R) Processor @ 2.00GHz", "arch": "x86_64", "cpus": 2, "ram_gib": 24}, "version": "1.0", "settings": {"cpus": "4f53cda18c2baa0c0354", "init": "74234e98afe7498fb5da", "env": "44136fa355b3678a1146"}, "placement": null, "late": {}}');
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
    is_retry INTEGER NOT NULL DEFAULT 0, warning TEXT, step TEXT, is_cut_short INTEGER, build_s REAL, commit_hash TEXT, service_cpu_s REAL, service_max_rss_bytes INTEGER, run TEXT,  -- supersedes earlier failures of the same repeat
    UNIQUE (origin, position)
);
INSERT INTO "trials" VALUES(1,1,0,1,1,1,'failed',1.98670250001669046469e-02,3.48699999999999964844e-03,0.0,1560576,NULL,'2026-12-26T10:55:37.832880Z',1,'check exited with status 1','load',NULL,NULL,0,'prepare: exited with status 0, but said: careful','check',NULL,1.61078800010727718472e-03,NULL,3.90899999999999928079e-03,1720320,NULL);
INSERT INTO "trials" VALUES(2,1,1,1,2,1,'ok',1.59052190001602866686e-02,0.004076,0.000298,1708032,'{"rps": 1}','2026-12-26T10:55:38.321119Z',0,NULL,'load',NULL,NULL,0,'prepare: exited with status 0, but said: careful',NULL,NULL,1.62684800034185172989e-03,NULL,0.003653,1757184,NULL);
INSERT INTO "trials" VALUES(3,1,2,1,3,1,'ok',1.75813400001061381772e-02,0.004256,0.0,1609728,'{"rps": 3}','2026-12-26T10:55:38.737139Z',0,NULL,'load',NULL,NULL,0,'prepare: exited with status 0, but said: careful',NULL,NULL,2.43221499931678408756e-03,NULL,3.1129999999999994481e-03,1605632,NULL);
INSERT INTO "trials" VALUES(4,2,0,2,4,1,'ok',NULL,NULL,NULL,NULL,'{"rps": 5.5}',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'monday');
CREATE INDEX contexts_by_machine ON contexts (benchmark, machine);
CREATE INDEX trials_by_context ON trials (context);
CREATE INDEX retries ON trials (context) WHERE is_retry;
CREATE TRIGGER benchmarks_update AFTER update ON benchmarks BEGIN DELETE FROM checksums WHERE name = 'benchmarks'; END;
CREATE TRIGGER benchmarks_delete AFTER delete ON benchmarks BEGIN DELETE FROM checksums WHERE name = 'benchmarks'; END;
CREATE TRIGGER standings_update AFTER update ON standings BEGIN DELETE FROM checksums WHERE name = 'standings'; END;
CREATE TRIGGER standings_delete AFTER delete ON standings BEGIN DELETE FROM checksums WHERE name = 'standings'; END;
CREATE TRIGGER contexts_update AFTER update ON contexts BEGIN DELETE FROM checksums WHERE name = 'contexts'; END;
CREATE TRIGGER contexts_delete AFTER delete ON contexts BEGIN DELETE FROM checksums WHERE name = 'contexts'; END;
CREATE TRIGGER configurations_update AFTER update ON configurations BEGIN DELETE FROM checksums WHERE name = 'configurations'; END;
CREATE TRIGGER configurations_delete AFTER delete ON configurations BEGIN DELETE FROM checksums WHERE name = 'configurations'; END;
CREATE TRIGGER origins_update AFTER update ON origins BEGIN DELETE FROM checksums WHERE name = 'origins'; END;
CREATE TRIGGER origins_delete AFTER delete ON origins BEGIN DELETE FROM checksums WHERE name = 'origins'; END;
CREATE TRIGGER trials_update AFTER update ON trials BEGIN DELETE FROM checksums WHERE name = 'trials'; END;
CREATE TRIGGER trials_delete AFTER delete ON trials BEGIN DELETE FROM checksums WHERE name = 'trials'; END;
COMMIT;
