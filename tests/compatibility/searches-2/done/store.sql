PRAGMA application_id = 1279345224;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE benchmarks (name TEXT PRIMARY KEY, definition TEXT NOT NULL);
INSERT INTO "benchmarks" VALUES('work','{"name": "work", "digest": "16edbdbcf636bd289832", "options": {"a": ["0", "1", "2", "3"], "b": ["0", "1", "2", "3"], "idle": ["0", "1", "2"]}, "metrics": ["cost"], "exclude": [], "sources": [], "command": "echo cost $((1000 - 150 * {a} - 60 * {b} + 0 * {idle} + $$ % 7))", "params": {}, "parts": {"shell": "b5bea41b6c623f7c09f1", "setup": "74234e98afe7498fb5da", "params": "44136fa355b3678a1146", "files": "4f53cda18c2baa0c0354", "warmup": "5feceb66ffc86f38d952", "command": "4d925abe772adf377d37", "prepare": "74234e98afe7498fb5da", "stdout": "74234e98afe7498fb5da", "env": "44136fa355b3678a1146", "options": "07a357f2c31a01af7de6"}, "metric_rules": {"cost": "b526c0e5b2cbd225c7a1"}, "conditions": [], "objective": {"metric": "cost", "maximize": false, "where": []}, "constraints": [], "files": {}, "recipe": {"command": ["echo cost $((1000 - 150 * {a} - 60 * {b} + 0 * {idle} + $$ % 7))"], "shell": true, "build": null, "service": [], "stdin": null, "stdout": null, "env": {}, "fixed_env": [], "params": {}, "vocabulary": {}, "groups": {}, "has_port": false}}');
CREATE TABLE checksums (name TEXT PRIMARY KEY, last INTEGER, crc INTEGER);
INSERT INTO "checksums" VALUES('benchmarks',1,2503151511);
INSERT INTO "checksums" VALUES('standings',1,552593656);
INSERT INTO "checksums" VALUES('configurations',20,3542907362);
INSERT INTO "checksums" VALUES('contexts',9,1962679547);
INSERT INTO "checksums" VALUES('origins',9,116039489);
INSERT INTO "checksums" VALUES('trials',56,1982719570);
CREATE TABLE configurations (
    id INTEGER PRIMARY KEY,
    benchmark TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    levels TEXT NOT NULL,
    resolved_for TEXT NOT NULL,
    current_levels TEXT,
    UNIQUE (benchmark, fingerprint, levels)
);
INSERT INTO "configurations" VALUES(1,'work','2edb91d2cd078331230a','{"a": "0", "b": "0", "idle": "0"}','16edbdbcf636bd289832','["0", "0", "0"]');
INSERT INTO "configurations" VALUES(2,'work','25e99889e9a1d8bac565','{"a": "0", "b": "1", "idle": "2"}','16edbdbcf636bd289832','["0", "1", "2"]');
INSERT INTO "configurations" VALUES(3,'work','4c4dab5a5df52d3161d2','{"a": "1", "b": "0", "idle": "0"}','16edbdbcf636bd289832','["1", "0", "0"]');
INSERT INTO "configurations" VALUES(4,'work','b843bba4ba4a4bb48518','{"a": "2", "b": "2", "idle": "1"}','16edbdbcf636bd289832','["2", "2", "1"]');
INSERT INTO "configurations" VALUES(5,'work','347601a11ee3530c6861','{"a": "3", "b": "3", "idle": "2"}','16edbdbcf636bd289832','["3", "3", "2"]');
INSERT INTO "configurations" VALUES(6,'work','043e0139ae1cf7d1bd10','{"a": "3", "b": "3", "idle": "0"}','16edbdbcf636bd289832','["3", "3", "0"]');
INSERT INTO "configurations" VALUES(7,'work','ae65ac701cd436758673','{"a": "3", "b": "0", "idle": "2"}','16edbdbcf636bd289832','["3", "0", "2"]');
INSERT INTO "configurations" VALUES(8,'work','ddf49307b8c15a6541c7','{"a": "2", "b": "3", "idle": "2"}','16edbdbcf636bd289832','["2", "3", "2"]');
INSERT INTO "configurations" VALUES(9,'work','22f81e9fd2e73902c65e','{"a": "3", "b": "3", "idle": "1"}','16edbdbcf636bd289832','["3", "3", "1"]');
INSERT INTO "configurations" VALUES(10,'work','6b311a1a731e6a697621','{"a": "3", "b": "2", "idle": "2"}','16edbdbcf636bd289832','["3", "2", "2"]');
INSERT INTO "configurations" VALUES(11,'work','3925a3d23004e010e1ae','{"a": "0", "b": "3", "idle": "1"}','16edbdbcf636bd289832','["0", "3", "1"]');
INSERT INTO "configurations" VALUES(12,'work','eb620ae5289eed503342','{"a": "1", "b": "3", "idle": "0"}','16edbdbcf636bd289832','["1", "3", "0"]');
INSERT INTO "configurations" VALUES(13,'work','9be8d5fc7f9796ea4c4d','{"a": "3", "b": "1", "idle": "1"}','16edbdbcf636bd289832','["3", "1", "1"]');
INSERT INTO "configurations" VALUES(14,'work','3ac78d9e1c3011781be5','{"a": "1", "b": "3", "idle": "1"}','16edbdbcf636bd289832','["1", "3", "1"]');
INSERT INTO "configurations" VALUES(15,'work','9fb84c02c5f2d27cb9fc','{"a": "3", "b": "2", "idle": "1"}','16edbdbcf636bd289832','["3", "2", "1"]');
INSERT INTO "configurations" VALUES(16,'work','ebe322082a876d8c491b','{"a": "3", "b": "0", "idle": "1"}','16edbdbcf636bd289832','["3", "0", "1"]');
INSERT INTO "configurations" VALUES(17,'work','79c1c81d6740a2bf45df','{"a": "3", "b": "2", "idle": "0"}','16edbdbcf636bd289832','["3", "2", "0"]');
INSERT INTO "configurations" VALUES(18,'work','5fbb000825155a342243','{"a": "2", "b": "1", "idle": "0"}','16edbdbcf636bd289832','["2", "1", "0"]');
INSERT INTO "configurations" VALUES(19,'work','7cf1a70b9b8c15135672','{"a": "3", "b": "0", "idle": "0"}','16edbdbcf636bd289832','["3", "0", "0"]');
INSERT INTO "configurations" VALUES(20,'work','74d564064ac5a69c065c','{"a": "0", "b": "3", "idle": "0"}','16edbdbcf636bd289832','["0", "3", "0"]');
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
INSERT INTO "contexts" VALUES(1,'7379f5f360289faa','work','a','428d54d669afcd250273',1,'{"cpu_model": "Intel(R) Xeon(R) Processor @ 2.60GHz", "cpus": 2, "physical_cores": 2, "cpu_mhz": 2593.904, "ram_bytes": 25273532416, "os": "Debian GNU/Linux 12 (bookworm)", "virtualisation": "container", "l1d_bytes": 49152, "l1i_bytes": 32768, "l2_bytes": 1310720, "l3_bytes": 50331648, "arch": "x86_64", "kernel": "Linux 7.3.0-fc-v793", "filesystem": "ext4", "python": "3.11.7", "node": null, "version": null}','{"harness": "0.1.0", "seed": 0, "design": {"optimize": 20}, "repeats": {"min": 3, "max": 3, "spread": 0.02}, "vary": [], "definition": "16edbdbcf636bd289832", "metric_rules": {"cost": "b526c0e5b2cbd225c7a1"}}');
INSERT INTO "contexts" VALUES(2,'f4d5ec4a000d7c13','work','a','428d54d669afcd250273',1,'{"cpu_model": "Intel(R) Xeon(R) Processor @ 2.60GHz", "cpus": 2, "physical_cores": 2, "cpu_mhz": 2593.904, "ram_bytes": 25273532416, "os": "Debian GNU/Linux 12 (bookworm)", "virtualisation": "container", "l1d_bytes": 49152, "l1i_bytes": 32768, "l2_bytes": 1310720, "l3_bytes": 50331648, "arch": "x86_64", "kernel": "Linux 7.3.0-fc-v793", "filesystem": "ext4", "python": "3.11.7", "node": null, "version": null}','{"harness": "0.1.0", "seed": 0, "design": {"optimize": 20}, "repeats": {"min": 3, "max": 3, "spread": 0.02}, "vary": [], "definition": "16edbdbcf636bd289832", "metric_rules": {"cost": "b526c0e5b2cbd225c7a1"}}');
INSERT INTO "contexts" VALUES(3,'5718e33f8a9e1841','work','a','428d54d669afcd250273',1,'{"cpu_model": "Intel(R) Xeon(R) Processor @ 2.60GHz", "cpus": 2, "physical_cores": 2, "cpu_mhz": 2593.904, "ram_bytes": 25273532416, "os": "Debian GNU/Linux 12 (bookworm)", "virtualisation": "container", "l1d_bytes": 49152, "l1i_bytes": 32768, "l2_bytes": 1310720, "l3_bytes": 50331648, "arch": "x86_64", "kernel": "Linux 7.3.0-fc-v793", "filesystem": "ext4", "python": "3.11.7", "node": null, "version": null}','{"harness": "0.1.0", "seed": 0, "design": {"optimize": 20}, "repeats": {"min": 3, "max": 3, "spread": 0.02}, "vary": [], "definition": "16edbdbcf636bd289832", "metric_rules": {"cost": "b526c0e5b2cbd225c7a1"}}');
INSERT INTO "contexts" VALUES(4,'936ba51b5c41ac09','work','a','428d54d669afcd250273',1,'{"cpu_model": "Intel(R) Xeon(R) Processor @ 2.60GHz", "cpus": 2, "physical_cores": 2, "cpu_mhz": 2593.904, "ram_bytes": 25273532416, "os": "Debian GNU/Linux 12 (bookworm)", "virtualisation": "container", "l1d_bytes": 49152, "l1i_bytes": 32768, "l2_bytes": 1310720, "l3_bytes": 50331648, "arch": "x86_64", "kernel": "Linux 7.3.0-fc-v793", "filesystem": "ext4", "python": "3.11.7", "node": null, "version": null}','{"harness": "0.1.0", "seed": 0, "design": {"optimize": 20}, "repeats": {"min": 3, "max": 3, "spread": 0.02}, "vary": [], "definition": "16edbdbcf636bd289832", "metric_rules": {"cost": "b526c0e5b2cbd225c7a1"}}');
INSERT INTO "contexts" VALUES(5,'00ed12e022006db2','work','a','428d54d669afcd250273',1,'{"cpu_model": "Intel(R) Xeon(R) Processor @ 2.60GHz", "cpus": 2, "physical_cores": 2, "cpu_mhz": 2593.904, "ram_bytes": 25273532416, "os": "Debian GNU/Linux 12 (bookworm)", "virtualisation": "container", "l1d_bytes": 49152, "l1i_bytes": 32768, "l2_bytes": 1310720, "l3_bytes": 50331648, "arch": "x86_64", "kernel": "Linux 7.3.0-fc-v793", "filesystem": "ext4", "python": "3.11.7", "node": null, "version": null}','{"harness": "0.1.0", "seed": 0, "design": {"optimize": 20}, "repeats": {"min": 3, "max": 3, "spread": 0.02}, "vary": [], "definition": "16edbdbcf636bd289832", "metric_rules": {"cost": "b526c0e5b2cbd225c7a1"}}');
INSERT INTO "contexts" VALUES(6,'887b1280a7980513','work','a','428d54d669afcd250273',1,'{"cpu_model": "Intel(R) Xeon(R) Processor @ 2.60GHz", "cpus": 2, "physical_cores": 2, "cpu_mhz": 2593.904, "ram_bytes": 25273532416, "os": "Debian GNU/Linux 12 (bookworm)", "virtualisation": "container", "l1d_bytes": 49152, "l1i_bytes": 32768, "l2_bytes": 1310720, "l3_bytes": 50331648, "arch": "x86_64", "kernel": "Linux 7.3.0-fc-v793", "filesystem": "ext4", "python": "3.11.7", "node": null, "version": null}','{"harness": "0.1.0", "seed": 0, "design": {"optimize": 20}, "repeats": {"min": 3, "max": 3, "spread": 0.02}, "vary": [], "definition": "16edbdbcf636bd289832", "metric_rules": {"cost": "b526c0e5b2cbd225c7a1"}}');
INSERT INTO "contexts" VALUES(7,'88b7802d3273322e','work','a','428d54d669afcd250273',1,'{"cpu_model": "Intel(R) Xeon(R) Processor @ 2.60GHz", "cpus": 2, "physical_cores": 2, "cpu_mhz": 2593.904, "ram_bytes": 25273532416, "os": "Debian GNU/Linux 12 (bookworm)", "virtualisation": "container", "l1d_bytes": 49152, "l1i_bytes": 32768, "l2_bytes": 1310720, "l3_bytes": 50331648, "arch": "x86_64", "kernel": "Linux 7.3.0-fc-v793", "filesystem": "ext4", "python": "3.11.7", "node": null, "version": null}','{"harness": "0.1.0", "seed": 0, "design": {"optimize": 20}, "repeats": {"min": 3, "max": 3, "spread": 0.02}, "vary": [], "definition": "16edbdbcf636bd289832", "metric_rules": {"cost": "b526c0e5b2cbd225c7a1"}}');
INSERT INTO "contexts" VALUES(8,'3d3a28197ab8ae26','work','a','428d54d669afcd250273',1,'{"cpu_model": "Intel(R) Xeon(R) Processor @ 2.60GHz", "cpus": 2, "physical_cores": 2, "cpu_mhz": 2593.904, "ram_bytes": 25273532416, "os": "Debian GNU/Linux 12 (bookworm)", "virtualisation": "container", "l1d_bytes": 49152, "l1i_bytes": 32768, "l2_bytes": 1310720, "l3_bytes": 50331648, "arch": "x86_64", "kernel": "Linux 7.3.0-fc-v793", "filesystem": "ext4", "python": "3.11.7", "node": null, "version": null}','{"harness": "0.1.0", "seed": 0, "design": {"optimize": 20}, "repeats": {"min": 3, "max": 3, "spread": 0.02}, "vary": [], "definition": "16edbdbcf636bd289832", "metric_rules": {"cost": "b526c0e5b2cbd225c7a1"}}');
INSERT INTO "contexts" VALUES(9,'877aebd85a01fe08','work','a','428d54d669afcd250273',1,'{"cpu_model": "Intel(R) Xeon(R) Processor @ 2.60GHz", "cpus": 2, "physical_cores": 2, "cpu_mhz": 2593.904, "ram_bytes": 25273532416, "os": "Debian GNU/Linux 12 (bookworm)", "virtualisation": "container", "l1d_bytes": 49152, "l1i_bytes": 32768, "l2_bytes": 1310720, "l3_bytes": 50331648, "arch": "x86_64", "kernel": "Linux 7.3.0-fc-v793", "filesystem": "ext4", "python": "3.11.7", "node": null, "version": null}','{"harness": "0.1.0", "seed": 0, "design": {"optimize": 20}, "repeats": {"min": 3, "max": 3, "spread": 0.02}, "vary": [], "definition": "16edbdbcf636bd289832", "metric_rules": {"cost": "b526c0e5b2cbd225c7a1"}}');
CREATE TABLE decisions (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "decisions" VALUES('2377338030a6b11a4ab1','{"goal": "768fa264bc05d6e58d13", "budget": 20, "allowed": 20, "stage": "done", "heat": 3, "requests": [[{"a": "3", "b": "3", "idle": "0"}, 10, 15, null], [{"a": "0", "b": "0", "idle": "0"}, 1, 6, null]], "leaders": [{"a": "3", "b": "3", "idle": "0"}, {"a": "3", "b": "3", "idle": "2"}, {"a": "3", "b": "3", "idle": "1"}], "baseline": {"a": "0", "b": "0", "idle": "0"}, "pick": {"a": "3", "b": "3", "idle": "0"}, "essential": {"a": "3", "b": "3", "idle": "0"}, "unproven": []}');
CREATE TABLE journals (
    machine TEXT NOT NULL,
    name TEXT NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (machine, name)
);
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "meta" VALUES('id','0e7d8066f980f770');
CREATE TABLE origins (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE);
INSERT INTO "origins" VALUES(1,'75dec0e3bd510cbd');
INSERT INTO "origins" VALUES(2,'4e07c2c8d83fd7b9');
INSERT INTO "origins" VALUES(3,'988f75bf84477be7');
INSERT INTO "origins" VALUES(4,'11064293072f44b9');
INSERT INTO "origins" VALUES(5,'5273e4c5b8c06866');
INSERT INTO "origins" VALUES(6,'a40d35ebf623fdb9');
INSERT INTO "origins" VALUES(7,'7d0b208924322788');
INSERT INTO "origins" VALUES(8,'a288bd958b76588a');
INSERT INTO "origins" VALUES(9,'f1f94b4dd431730e');
CREATE TABLE standings (
    benchmark TEXT NOT NULL,
    machine TEXT NOT NULL,
    pass INTEGER NOT NULL DEFAULT 1,
    fingerprint TEXT,
    identity TEXT,
    PRIMARY KEY (benchmark, machine)
);
INSERT INTO "standings" VALUES('work','a',1,'428d54d669afcd250273','{"hardware": {"cpu_model": "Intel(R) Xeon(R) Processor @ 2.60GHz", "arch": "x86_64", "cpus": 2, "ram_gib": 24}, "version": null, "settings": {"cpus": "4f53cda18c2baa0c0354", "init": "74234e98afe7498fb5da", "env": "44136fa355b3678a1146"}, "placement": null, "late": {}}');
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
INSERT INTO "trials" VALUES(1,1,0,1,1,1,'ok',6.35049000038634403608e-04,0.000634,0.0,1605632,'{"cost": 1004}','2026-12-29T11:58:32.500612Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(2,1,1,1,2,1,'ok',5.41979999979957938194e-04,0.000597,0.0,1654784,'{"cost": 946}','2026-12-29T11:58:32.502758Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(3,1,2,1,3,1,'ok',5.33582000002752465661e-04,0.00058,0.0,1613824,'{"cost": 851}','2026-12-29T11:58:32.504482Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(4,1,3,1,4,1,'ok',5.20394000091073394287e-04,0.000565,0.0,1560576,'{"cost": 583}','2026-12-29T11:58:32.506150Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(5,1,4,1,5,1,'ok',5.26250999996591417584e-04,0.000576,0.0,1662976,'{"cost": 375}','2026-12-29T11:58:32.507845Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(6,2,0,2,6,1,'ok',5.94354999975621467456e-04,0.000638,0.0,1495040,'{"cost": 376}','2026-12-29T11:58:35.380383Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(7,2,1,2,7,1,'ok',0.00054965499998616,0.000597,0.0,1499136,'{"cost": 551}','2026-12-29T11:58:35.382882Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(8,2,2,2,5,2,'ok',5.34086000016031903214e-04,0.00058,0.0,1576960,'{"cost": 373}','2026-12-29T11:58:35.384694Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(9,2,3,2,8,1,'ok',5.3886199998487427365e-04,5.81999999999999943593e-04,0.0,1462272,'{"cost": 525}','2026-12-29T11:58:35.386383Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(10,2,4,2,9,1,'ok',5.24892000044019368942e-04,5.67999999999999928557e-04,0.0,1560576,'{"cost": 370}','2026-12-29T11:58:35.388081Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(11,2,5,2,10,1,'ok',5.38323999990097945556e-04,5.85999999999999932401e-04,0.0,1646592,'{"cost": 432}','2026-12-29T11:58:35.389742Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(12,3,0,3,11,1,'ok',5.73078000002169574145e-04,0.000624,0.0,1650688,'{"cost": 822}','2026-12-29T11:58:54.340215Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(13,3,1,3,12,1,'ok',5.52291999952103651594e-04,0.000597,0.0,1560576,'{"cost": 674}','2026-12-29T11:58:54.342641Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(14,3,2,3,9,2,'ok',5.21179999964260787237e-04,0.000561,0.0,1499136,'{"cost": 376}','2026-12-29T11:58:54.344382Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(15,3,3,3,13,1,'ok',5.35590000026786583475e-04,0.000572,0.0,1576960,'{"cost": 491}','2026-12-29T11:58:54.346057Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(16,3,4,3,14,1,'ok',5.31237000018336402717e-04,0.000571,0.0,1490944,'{"cost": 673}','2026-12-29T11:58:54.347746Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(17,3,5,3,15,1,'ok',6.52948000038122700061e-04,0.000699,0.0,1523712,'{"cost": 435}','2026-12-29T11:58:54.349460Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(18,4,0,4,16,1,'ok',5.8956200007287407061e-04,6.29999999999999917704e-04,0.0,1495040,'{"cost": 550}','2026-12-29T11:58:55.972759Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(19,4,1,4,17,1,'ok',5.49535999994077428709e-04,0.000601,0.0,1662976,'{"cost": 432}','2026-12-29T11:58:55.975601Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(20,4,2,4,18,1,'ok',5.26953999951729201711e-04,0.00057,0.0,1662976,'{"cost": 644}','2026-12-29T11:58:55.977325Z',0,NULL,'',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(21,5,0,5,5,3,'ok',0.000634694000041236,0.000674,0.0,1544192,'{"cost": 374}','2026-12-29T11:58:57.081297Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(22,5,1,5,9,3,'ok',5.7630799994967674138e-04,0.000581,0.0,1486848,'{"cost": 376}','2026-12-29T11:58:57.084505Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(23,5,2,5,6,2,'ok',5.48633999983394460286e-04,0.000558,0.0,1671168,'{"cost": 371}','2026-12-29T11:58:57.086301Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(24,5,3,5,5,4,'ok',5.7121099996493285289e-04,4.4e-05,0.000531,1560576,'{"cost": 373}','2026-12-29T11:58:57.088047Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(25,5,4,5,9,4,'ok',5.40318000048500834964e-04,0.000547,0.0,1576960,'{"cost": 375}','2026-12-29T11:58:57.089778Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(26,5,5,5,6,3,'ok',5.61943999969116703141e-04,0.000556,0.0,1613824,'{"cost": 370}','2026-12-29T11:58:57.091512Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(27,6,0,6,5,5,'ok',6.11935000051744282245e-04,0.000619,0.0,1499136,'{"cost": 371}','2026-12-29T11:58:58.182722Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(28,6,1,6,6,4,'ok',0.000570856999956959,0.000576,0.0,1597440,'{"cost": 373}','2026-12-29T11:58:58.185346Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(29,6,2,6,9,5,'ok',5.63582000040696584619e-04,0.000574,0.0,1495040,'{"cost": 375}','2026-12-29T11:58:58.187169Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(30,6,3,6,5,6,'ok',5.56243000005451904144e-04,0.000566,0.0,1662976,'{"cost": 370}','2026-12-29T11:58:58.188918Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(31,6,4,6,9,6,'ok',5.39195999976982420776e-04,5.49999999999999924713e-04,0.0,1490944,'{"cost": 372}','2026-12-29T11:58:58.190654Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(32,6,5,6,6,5,'ok',5.56801000016093894373e-04,0.000567,0.0,1589248,'{"cost": 374}','2026-12-29T11:58:58.192405Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(33,6,6,6,6,6,'ok',5.67380999996203172486e-04,0.00058,0.0,1560576,'{"cost": 376}','2026-12-29T11:58:58.194136Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(34,6,7,6,5,7,'ok',5.84122999953251564875e-04,4.9e-05,0.000503,1646592,'{"cost": 371}','2026-12-29T11:58:58.195612Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(35,6,8,6,9,7,'ok',5.43521999929907906334e-04,0.000556,0.0,1560576,'{"cost": 373}','2026-12-29T11:58:58.197744Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(36,7,0,7,6,7,'ok',6.48426999987350427545e-04,0.000642,0.0,1486848,'{"cost": 374}','2026-12-29T11:58:59.289150Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(37,7,1,7,5,8,'ok',5.76496999997289094608e-04,4.8e-05,0.000538,1499136,'{"cost": 376}','2026-12-29T11:58:59.291647Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(38,7,2,7,6,8,'ok',5.53798999931132129859e-04,0.00056,0.0,1499136,'{"cost": 371}','2026-12-29T11:58:59.293445Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(39,7,3,7,5,9,'ok',5.62134000006153655704e-04,0.000574,0.0,1671168,'{"cost": 373}','2026-12-29T11:58:59.295199Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(40,7,4,7,5,10,'ok',5.65640999980132619384e-04,5.63999999999999939749e-04,0.0,1576960,'{"cost": 375}','2026-12-29T11:58:59.296959Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(41,7,5,7,6,9,'ok',5.47898999911922146566e-04,0.000567,0.0,1490944,'{"cost": 370}','2026-12-29T11:58:59.298686Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(42,8,0,8,19,1,'ok',6.30932000035500095691e-04,0.000625,0.0,1499136,'{"cost": 551}','2026-12-29T11:59:00.478704Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(43,8,1,8,6,10,'ok',5.81386000021666404791e-04,0.000583,0.0,1609728,'{"cost": 373}','2026-12-29T11:59:00.481194Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(44,8,2,8,20,1,'ok',5.72270000020580482669e-04,0.000578,0.0,1662976,'{"cost": 825}','2026-12-29T11:59:00.483037Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(45,8,3,8,19,2,'ok',5.55439999970985809341e-04,5.63999999999999939749e-04,0.0,1634304,'{"cost": 550}','2026-12-29T11:59:00.484812Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(46,8,4,8,20,2,'ok',5.53400000057990837376e-04,5.67999999999999928557e-04,0.0,1671168,'{"cost": 822}','2026-12-29T11:59:00.486601Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(47,9,0,9,1,2,'ok',6.21550000005299807526e-04,6.21999999999999940089e-04,0.0,1564672,'{"cost": 1003}','2026-12-29T11:59:01.587137Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(48,9,1,9,6,11,'ok',5.53265999997165636159e-04,0.000556,0.0,1499136,'{"cost": 375}','2026-12-29T11:59:01.589915Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(49,9,2,9,1,3,'ok',5.63818999921750219073e-04,4.6e-05,0.00052,1626112,'{"cost": 1000}','2026-12-29T11:59:01.591706Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(50,9,3,9,6,12,'ok',5.69187999985842907335e-04,5.76999999999999930479e-04,0.0,1622016,'{"cost": 372}','2026-12-29T11:59:01.593464Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(51,9,4,9,1,4,'ok',5.46970000073088158387e-04,0.000558,0.0,1499136,'{"cost": 1004}','2026-12-29T11:59:01.595217Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(52,9,5,9,6,13,'ok',5.40123999940078647341e-04,5.54999999999999937827e-04,0.0,1560576,'{"cost": 376}','2026-12-29T11:59:01.596930Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(53,9,6,9,1,5,'ok',0.000543762000006609,0.000551,0.0,1630208,'{"cost": 1001}','2026-12-29T11:59:01.598634Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(54,9,7,9,6,14,'ok',5.58694999995168473105e-04,5.63999999999999939749e-04,0.0,1609728,'{"cost": 373}','2026-12-29T11:59:01.600493Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(55,9,8,9,6,15,'ok',5.5510499998945306288e-04,5.63999999999999939749e-04,0.0,1630208,'{"cost": 375}','2026-12-29T11:59:01.602219Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(56,9,9,9,1,6,'ok',5.67413999988275463692e-04,0.00057,0.0,1544192,'{"cost": 1000}','2026-12-29T11:59:01.603585Z',0,NULL,'load',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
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
