-- Format 0005: 0004.sql, migrated.
-- Seal: 4-e0df43798090092c2dcd11ba9db0603f0ad87c60dcc05596487213461f6beaf7
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0005');
CREATE TABLE check_ins (
	since DOUBLE NOT NULL,
	at DOUBLE NOT NULL,
	id TEXT NOT NULL,
	CONSTRAINT check_ins_key PRIMARY KEY (id, since)
)
 WITHOUT ROWID

;
CREATE TABLE exposure (
	transcripts_files DOUBLE,
	transcripts_bytes DOUBLE,
	transcripts_oldest_at DOUBLE,
	desktop_files DOUBLE,
	desktop_bytes DOUBLE,
	desktop_oldest_at DOUBLE,
	history_files DOUBLE,
	history_bytes DOUBLE,
	history_oldest_at DOUBLE,
	copies_files DOUBLE,
	copies_bytes DOUBLE,
	copies_oldest_at DOUBLE,
	raw_bodies_files DOUBLE,
	raw_bodies_bytes DOUBLE,
	raw_bodies_oldest_at DOUBLE,
	memory_files DOUBLE,
	memory_bytes DOUBLE,
	memory_oldest_at DOUBLE,
	other_files DOUBLE,
	other_bytes DOUBLE,
	other_oldest_at DOUBLE,
	family TEXT NOT NULL,
	id TEXT NOT NULL,
	CONSTRAINT exposure_key PRIMARY KEY (family, id)
)
 WITHOUT ROWID

;
CREATE TABLE facts (
	sender BIGINT NOT NULL,
	day BIGINT NOT NULL,
	"key" BIGINT NOT NULL,
	period_days BIGINT,
	at DOUBLE NOT NULL,
	kind TEXT NOT NULL,
	body TEXT NOT NULL,
	CONSTRAINT facts_key PRIMARY KEY (sender, day, "key")
)
 WITHOUT ROWID

;
INSERT INTO "facts" VALUES(1,20458,937437124210715,30,1767614408.64,'sweep','{"at":1767614408.64,"result":"complete","period_days":30,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0,"ahead":0}');
INSERT INTO "facts" VALUES(1,20458,3062026369199802,NULL,1767614400.0,'activity','{"at":1767614400.0,"last_hour":1767614400.0,"service":"claude-code","version":"2.1.358","session":{"digest":4822834386723265,"first":1767614408.64,"last":1767614408.64},"several_sessions":false}');
INSERT INTO "facts" VALUES(1,20458,3911919154231189,NULL,1767614400.0,'managed_settings','{"at":1767614400.0,"state":"managed","period_days":30,"remote":false,"ahead":0}');
INSERT INTO "facts" VALUES(1,20458,6089570877140393,NULL,1767614400.0,'attributes','{"at":1767614400.0,"last":1767795840.0,"values":{"user.email":"lab@example.com"}}');
INSERT INTO "facts" VALUES(1,20459,561976306389843,NULL,1767700800.0,'sweep','{"at":1767700800.0,"result":"skipped","skip_reason":"settings_unknowable","period_days":30,"used_default":true,"ahead":0}');
INSERT INTO "facts" VALUES(1,20459,3529288471230252,NULL,1767700800.0,'activity','{"at":1767700800.0,"last_hour":1767700800.0,"service":"claude-code","version":"2.1.358","several_sessions":false}');
INSERT INTO "facts" VALUES(1,20460,4018527345041114,NULL,1767787200.0,'activity','{"at":1767787200.0,"last_hour":1767787200.0,"service":"claude-code","version":"2.1.358","several_sessions":false}');
INSERT INTO "facts" VALUES(1,20460,4783101097418695,14,1767787208.64,'sweep','{"at":1767787208.64,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":1,"session_files_deleted":2,"artifacts_deleted":3,"files_retained_fresh":4,"files_past_cutoff":0,"error_count":5,"transcripts_exempted_desktop":6,"history_entries_pruned":7,"ahead":0}');
INSERT INTO "facts" VALUES(1,20460,5828959386574509,14,1767795840.0,'scan','{"at":1767795840.0,"result":"complete","period_days":14,"used_default":false,"managed":"managed","marker_at":1767787208.64,"marker_period_days":14,"used_at":1767791520.0,"client_version":"2.1.358","expired":8,"due_at":1767794112.0,"symlinked_project":9,"stray_copy":0,"clock_reset":0,"unreadable":0,"timed_out":false,"ahead":0}');
INSERT INTO "facts" VALUES(1,20460,7383737634829571,NULL,1767787200.0,'managed_settings','{"at":1767787200.0,"state":"managed","period_days":14,"remote":false,"ahead":0}');
CREATE TABLE "families" (
	revision BIGINT NOT NULL, 
	turn BIGINT NOT NULL, 
	due_at DOUBLE NOT NULL, 
	judged_at DOUBLE NOT NULL, 
	id TEXT NOT NULL, 
	checkpoint TEXT, 
	base TEXT, 
	salt TEXT, 
	CONSTRAINT families_key PRIMARY KEY (id)
);
INSERT INTO "families" VALUES(3,2,1.0e+18,1767830400.0,'717a6cbdb98b7c57',NULL,NULL,NULL);
INSERT INTO "families" VALUES(3,1,1.0e+18,1767830400.0,'a4b02eaec815cdf9',NULL,NULL,NULL);
INSERT INTO "families" VALUES(3,1,1768046400.0,1767830400.0,'bb82030dbc2bcaba','{"":"Checkpoint","at":1767744000.0,"progress":{"bb82030dbc2bcaba":{"":"Progress","states":[{"":"Spell","value":{"":"State","installation":{"":"Description","id":"bb82030dbc2bcaba","user_id":"u1","host":"lab-07","names":["lab-07"],"attributes":{"user.email":"lab@example.com"},"senders":[1],"rows":{"717a6cbdb98b7c57":{"":"InventoryRow","name":"lab-07","host":"lab-07","columns":{"team":"web"}}}},"group":"default","status":"failing"},"since":1767700800.0}],"phases":[{"":"Spell","value":{"":"Finding","rule":"sweep_skipped","reason":"settings_unknowable","severity":"warning","since":1767700800.0,"message":"The sweep is skipped: a settings file can''t be read or is not strict JSON, as with a trailing comma. Run `sweepwatch scan` on the machine, with --project-dir for the repository in use, to get the file and line.","evidence":{"":"Sweep","at":1767700800.0,"result":"skipped","skip_reason":"settings_unknowable","period_days":30,"used_default":true},"group":"default","totals":{"":"Totals","first_at":1767700800.0,"facts":1}},"since":1767700800.0}],"rows":[{"":"Spell","value":"717a6cbdb98b7c57","since":1767614400.0}],"findings":[{"":"Finding","rule":"sweep_skipped","reason":"settings_unknowable","severity":"warning","since":1767700800.0,"message":"The sweep is skipped: a settings file can''t be read or is not strict JSON, as with a trailing comma. Run `sweepwatch scan` on the machine, with --project-dir for the repository in use, to get the file and line.","evidence":{"":"Sweep","at":1767700800.0,"result":"skipped","skip_reason":"settings_unknowable","period_days":30,"used_default":true},"group":"default","totals":{"":"Totals","first_at":1767700800.0,"facts":1}}],"quiet_finding":{"":"Finding","rule":"sweep_skipped","reason":"settings_unknowable","severity":"warning","since":1767700800.0,"message":"The sweep is skipped: a settings file can''t be read or is not strict JSON, as with a trailing comma. Run `sweepwatch scan` on the machine, with --project-dir for the repository in use, to get the file and line.","evidence":{"":"Sweep","at":1767700800.0,"result":"skipped","skip_reason":"settings_unknowable","period_days":30,"used_default":true},"group":"default","totals":{"":"Totals","first_at":1767700800.0,"facts":1}},"past_groups":[[1767614400.0,"default"]]}},"facts":[[1,{"":"Sweep","at":1767614408.64,"result":"complete","period_days":30,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}],[1,{"":"ManagedSettings","at":1767614400.0,"state":"managed","period_days":30}],[1,{"":"Attributes","at":1767614400.0,"last":1767795840.0,"values":{"user.email":"lab@example.com"}}],[1,{"":"Sweep","at":1767700800.0,"result":"skipped","skip_reason":"settings_unknowable","period_days":30,"used_default":true}],[1,{"":"Activity","at":1767700800.0,"last_hour":1767700800.0,"version":"2.1.358"}]],"check_ins":{"717a6cbdb98b7c57":[]}}',NULL,NULL);
CREATE TABLE findings (
	opened DOUBLE NOT NULL,
	since DOUBLE NOT NULL,
	until DOUBLE NOT NULL,
	waived BOOLEAN NOT NULL,
	family TEXT NOT NULL,
	installation TEXT NOT NULL,
	rule TEXT NOT NULL,
	reason TEXT NOT NULL,
	severity TEXT NOT NULL,
	body TEXT NOT NULL, awaits_sweep BOOLEAN DEFAULT 0 NOT NULL,
	CONSTRAINT findings_key PRIMARY KEY (family, until, installation, rule, reason)
)
 WITHOUT ROWID

;
INSERT INTO "findings" VALUES(1767700800.0,1767700800.0,1767787208.64,0,'bb82030dbc2bcaba','bb82030dbc2bcaba','sweep_skipped','settings_unknowable','warning','{"":"Finding","rule":"sweep_skipped","reason":"settings_unknowable","severity":"warning","since":1767700800.0,"message":"The sweep is skipped: a settings file can''t be read or is not strict JSON, as with a trailing comma. Run `sweepwatch scan` on the machine, with --project-dir for the repository in use, to get the file and line.","evidence":{"":"Sweep","at":1767700800.0,"result":"skipped","skip_reason":"settings_unknowable","period_days":30,"used_default":true},"group":"default","totals":{"":"Totals","first_at":1767700800.0,"facts":1}}',0);
INSERT INTO "findings" VALUES(1767787208.64,1767787208.64,1.0e+18,1,'bb82030dbc2bcaba','bb82030dbc2bcaba','sweep_errors','','warning','{"":"Finding","rule":"sweep_errors","reason":null,"severity":"warning","since":1767787208.64,"message":"The sweep met 5 error(s), so expired files may remain. It can''t list or change a folder, often one left by sudo. Run `sweepwatch scan` on the machine, and give the folder back to its user.","evidence":{"":"Sweep","at":1767787208.64,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":1,"session_files_deleted":2,"artifacts_deleted":3,"files_retained_fresh":4,"files_past_cutoff":0,"error_count":5,"transcripts_exempted_desktop":6,"history_entries_pruned":7},"group":"default","totals":{"":"Totals","first_at":1767787208.64,"facts":1,"transcripts_deleted":1},"waiver":{"":"Waiver","match":{"host.name":["lab-07"]},"owner":"it-ops","reason":"disk swap","expires":1769904000.0,"rule":"sweep_errors","starts":null}}',0);
INSERT INTO "findings" VALUES(1767795840.0,1767795840.0,1.0e+18,0,'bb82030dbc2bcaba','bb82030dbc2bcaba','unswept_files','symlinked_project','warning','{"":"Finding","rule":"unswept_files","reason":"symlinked_project","severity":"warning","since":1767795840.0,"message":"9 old conversation file(s) lie under a project folder that is a symbolic link, which the sweep never enters and reports as clean. Replace the link with the real folder.","evidence":{"":"Scan","at":1767795840.0,"result":"complete","period_days":14,"used_default":false,"managed":"managed","marker_at":1767787208.64,"marker_period_days":14,"used_at":1767791520.0,"client_version":"2.1.358","expired":8,"due_at":1767794112.0,"symlinked_project":9,"clock_reset":0},"group":"default","totals":{"":"Totals","first_at":1767795840.0,"facts":1}}',0);
CREATE TABLE holds (
	family TEXT NOT NULL, 
	installation TEXT NOT NULL, 
	name TEXT NOT NULL, 
	phase TEXT NOT NULL, 
	why TEXT NOT NULL, 
	since DOUBLE NOT NULL, 
	until DOUBLE NOT NULL, 
	hidden_from DOUBLE NOT NULL, 
	min_period_days BIGINT NOT NULL, 
	PRIMARY KEY (family, until, installation, name, phase, since)
)
 WITHOUT ROWID

;
CREATE TABLE installations (
	rank BIGINT NOT NULL,
	period_days BIGINT,
	last_sweep_at DOUBLE,
	last_scan_at DOUBLE,
	last_active_at DOUBLE,
	last_seen_at DOUBLE,
	live BOOLEAN NOT NULL,
	retired BOOLEAN NOT NULL,
	ephemeral BOOLEAN NOT NULL,
	reports_sweeps BOOLEAN NOT NULL,
	family TEXT NOT NULL,
	id TEXT NOT NULL,
	user_id TEXT,
	host TEXT NOT NULL,
	names TEXT NOT NULL,
	search TEXT NOT NULL,
	group_name TEXT NOT NULL,
	status TEXT NOT NULL,
	reason TEXT,
	"row" TEXT, hidden BOOLEAN DEFAULT 0 NOT NULL, cause TEXT, fix_by TEXT, management TEXT DEFAULT 'unproven' NOT NULL, lost BOOLEAN DEFAULT 0 NOT NULL, files_past_cutoff BIGINT, sweep_errors BIGINT,
	CONSTRAINT installations_key PRIMARY KEY (family, id)
)
 WITHOUT ROWID

;
INSERT INTO "installations" VALUES(220,NULL,NULL,NULL,NULL,NULL,1,0,0,0,'a4b02eaec815cdf9','a4b02eaec815cdf9',NULL,'in-a-drawer','
in-a-drawer
','in-a-drawer
legal','hold','unverified','never_seen','a4b02eaec815cdf9',0,NULL,NULL,'unproven',0,NULL,NULL);
INSERT INTO "installations" VALUES(10,14,1767787208.64,1767795840.0,1767787208.64,1767795840.0,1,0,0,1,'bb82030dbc2bcaba','bb82030dbc2bcaba','u1','lab-07','
lab-07
','lab-07
lab@example.com
web','default','failing',NULL,'717a6cbdb98b7c57',0,NULL,NULL,'unproven',0,NULL,NULL);
CREATE TABLE inventory (
	number BIGINT NOT NULL,
	host_key BIGINT,
	machine_key BIGINT,
	serial_key BIGINT,
	since DOUBLE NOT NULL,
	id TEXT NOT NULL,
	salt TEXT NOT NULL,
	body TEXT,
	CONSTRAINT inventory_key PRIMARY KEY (id, number)
)
 WITHOUT ROWID

;
INSERT INTO "inventory" VALUES(0,5089658207377797,NULL,NULL,0.0,'717a6cbdb98b7c57','ead55c3a8428d7691df018528fba4416','{"name": "lab-07", "host": "lab-07", "columns": {"team": "web"}}');
INSERT INTO "inventory" VALUES(0,7462946499958844,NULL,NULL,0.0,'a4b02eaec815cdf9','509820965ba05455ec16d4a1ddf0dc3c','{"name": "in-a-drawer", "host": "in-a-drawer", "columns": {"team": "legal"}}');
CREATE TABLE inventory_details (
	checked_in_at DOUBLE,
	id TEXT NOT NULL,
	details TEXT NOT NULL,
	search TEXT NOT NULL,
	CONSTRAINT inventory_details_key PRIMARY KEY (id)
)
 WITHOUT ROWID

;
CREATE TABLE ledger (
	number BIGINT NOT NULL,
	at DOUBLE NOT NULL,
	kind TEXT NOT NULL,
	note TEXT NOT NULL,
	added TEXT NOT NULL,
	removed TEXT NOT NULL,
	CONSTRAINT ledger_key PRIMARY KEY (number)
);
INSERT INTO "ledger" VALUES(1,1.79828417144351911547e+09,'stored','','sender 1 LEc8m8cnPzsTI9w4UCqM39KZ
family 1 mujsdjkDFBNcDvE/2trrr6Aa','');
INSERT INTO "ledger" VALUES(2,1.79828417152438139918e+09,'stored','','fact 1 20458 CEQxhhzYANjxTB6goU5WLvJY
fact 1 20459 MetUPQCNc8bAHk8Yp99jwe0I
fact 1 20460 bNYL9Htw+MoxRRQjGdIhSaY7
fact 1 20460 a3ZvD2ub+j7GsmWl6MhUXMxP','');
INSERT INTO "ledger" VALUES(3,1.79828417152643299102e+09,'stored','','version policy 0 /n4TCM8Hw4J3SUsy9v6lJwaO
version waivers 0 JXzTHx86g3S4Nc7B5+hPHBOL
version policy 1 wF1+B2ftI1dXhv4RKs9F4T8t','');
INSERT INTO "ledger" VALUES(4,1.79828417163899087908e+09,'stored','','inventory 0 5LW+/dqcr1GC4Ucv9IA7JVLx
inventory 0 txmLp5aGPQ2chQucFGedWfqh','');
CREATE TABLE matches (
	since DOUBLE NOT NULL,
	until DOUBLE NOT NULL,
	family TEXT NOT NULL,
	installation TEXT NOT NULL,
	"row" TEXT NOT NULL,
	CONSTRAINT matches_key PRIMARY KEY (family, until, installation, "row")
)
 WITHOUT ROWID

;
INSERT INTO "matches" VALUES(1767614400.0,1.0e+18,'bb82030dbc2bcaba','bb82030dbc2bcaba','717a6cbdb98b7c57');
CREATE TABLE notifications (
	due_at DOUBLE NOT NULL,
	family TEXT NOT NULL,
	webhook TEXT NOT NULL,
	installation TEXT NOT NULL,
	rule TEXT NOT NULL,
	reason TEXT NOT NULL,
	group_name TEXT NOT NULL,
	state TEXT NOT NULL,
	told TEXT NOT NULL,
	body TEXT NOT NULL,
	CONSTRAINT notifications_key PRIMARY KEY (family, webhook, installation, rule, reason)
)
 WITHOUT ROWID

;
CREATE TABLE queue (
	ticket BIGINT NOT NULL,
	queued_at DOUBLE NOT NULL,
	since DOUBLE NOT NULL,
	can_wait BOOLEAN NOT NULL,
	family TEXT NOT NULL,
	CONSTRAINT queue_key PRIMARY KEY (family, ticket)
)
 WITHOUT ROWID

;
CREATE TABLE senders (
	number BIGINT NOT NULL,
	sweeps BIGINT NOT NULL,
	joins BIGINT,
	host_key BIGINT,
	machine_key BIGINT,
	serial_key BIGINT,
	first_at DOUBLE NOT NULL,
	last_at DOUBLE NOT NULL,
	first_event_at DOUBLE NOT NULL,
	joined_at DOUBLE,
	id TEXT NOT NULL,
	family TEXT NOT NULL,
	user_id TEXT NOT NULL,
	host TEXT NOT NULL,
	machine_id TEXT NOT NULL,
	serial TEXT NOT NULL,
	os TEXT NOT NULL,
	salt TEXT NOT NULL, gateway BOOLEAN DEFAULT 0 NOT NULL,
	CONSTRAINT senders_key PRIMARY KEY (number)
)
 WITHOUT ROWID

;
INSERT INTO "senders" VALUES(1,3,NULL,5089658207377797,NULL,NULL,1767614400.0,1767795840.0,1767614400.0,NULL,'bb82030dbc2bcaba','bb82030dbc2bcaba','u1','lab-07','','','','59693bc79ece4d420af778320178dc96',0);
CREATE TABLE state (
	revision BIGINT NOT NULL,
	config_revision BIGINT NOT NULL,
	senders_added BIGINT NOT NULL,
	senders_removed BIGINT NOT NULL,
	pruned_at DOUBLE NOT NULL,
	pruned_before DOUBLE NOT NULL
, policy_revision BIGINT DEFAULT '0' NOT NULL, rebuild_revision BIGINT DEFAULT '0' NOT NULL, inventory_rows BIGINT DEFAULT '0' NOT NULL, inventory_rows_before BIGINT DEFAULT '0' NOT NULL, policy_changed_at DOUBLE DEFAULT '0' NOT NULL, inventory_shrunk_at DOUBLE DEFAULT '0' NOT NULL, rules TEXT DEFAULT '' NOT NULL, inventory_digest TEXT DEFAULT '' NOT NULL, fully_pruned_at DOUBLE DEFAULT '0' NOT NULL, inventory_sizes TEXT DEFAULT '{}' NOT NULL);
INSERT INTO "state" VALUES(4,3,1,0,0.0,0.0,3,3,2,0,1767830400.0,0.0,'6204b3f9747a8beb','0001',0.0,'{}');
CREATE TABLE statuses (
	since DOUBLE NOT NULL,
	until DOUBLE NOT NULL,
	retired BOOLEAN NOT NULL,
	ephemeral BOOLEAN NOT NULL,
	family TEXT NOT NULL,
	installation TEXT NOT NULL,
	group_name TEXT NOT NULL,
	status TEXT NOT NULL,
	reason TEXT,
	body TEXT NOT NULL, hidden BOOLEAN DEFAULT 0 NOT NULL, holds TEXT, management TEXT,
	CONSTRAINT statuses_key PRIMARY KEY (family, until, installation)
)
 WITHOUT ROWID

;
INSERT INTO "statuses" VALUES(0.0,1767614400.0,0,0,'717a6cbdb98b7c57','717a6cbdb98b7c57','default','unverified','never_seen','{"":"Description","id":"717a6cbdb98b7c57","host":"lab-07","names":["lab-07"],"rows":{"717a6cbdb98b7c57":{"":"InventoryRow","name":"lab-07","host":"lab-07","columns":{"team":"web"}}}}',0,NULL,NULL);
INSERT INTO "statuses" VALUES(0.0,1.0e+18,0,0,'a4b02eaec815cdf9','a4b02eaec815cdf9','hold','unverified','never_seen','{"":"Description","id":"a4b02eaec815cdf9","host":"in-a-drawer","names":["in-a-drawer"],"rows":{"a4b02eaec815cdf9":{"":"InventoryRow","name":"in-a-drawer","host":"in-a-drawer","columns":{"team":"legal"}}}}',0,NULL,NULL);
INSERT INTO "statuses" VALUES(1767614400.0,1767614408.64,0,0,'bb82030dbc2bcaba','bb82030dbc2bcaba','default','unverified','no_sweep_yet','{"":"Description","id":"bb82030dbc2bcaba","user_id":"u1","host":"lab-07","names":["lab-07"],"attributes":{"user.email":"lab@example.com"},"senders":[1],"rows":{"717a6cbdb98b7c57":{"":"InventoryRow","name":"lab-07","host":"lab-07","columns":{"team":"web"}}}}',0,NULL,NULL);
INSERT INTO "statuses" VALUES(1767614408.64,1767700800.0,0,0,'bb82030dbc2bcaba','bb82030dbc2bcaba','default','passing',NULL,'{"":"Description","id":"bb82030dbc2bcaba","user_id":"u1","host":"lab-07","names":["lab-07"],"attributes":{"user.email":"lab@example.com"},"senders":[1],"rows":{"717a6cbdb98b7c57":{"":"InventoryRow","name":"lab-07","host":"lab-07","columns":{"team":"web"}}}}',0,NULL,NULL);
INSERT INTO "statuses" VALUES(1767700800.0,1767787208.64,0,0,'bb82030dbc2bcaba','bb82030dbc2bcaba','default','failing',NULL,'{"":"Description","id":"bb82030dbc2bcaba","user_id":"u1","host":"lab-07","names":["lab-07"],"attributes":{"user.email":"lab@example.com"},"senders":[1],"rows":{"717a6cbdb98b7c57":{"":"InventoryRow","name":"lab-07","host":"lab-07","columns":{"team":"web"}}}}',0,NULL,NULL);
INSERT INTO "statuses" VALUES(1767787208.64,1767795840.0,0,0,'bb82030dbc2bcaba','bb82030dbc2bcaba','default','waived',NULL,'{"":"Description","id":"bb82030dbc2bcaba","user_id":"u1","host":"lab-07","names":["lab-07"],"attributes":{"user.email":"lab@example.com"},"senders":[1],"rows":{"717a6cbdb98b7c57":{"":"InventoryRow","name":"lab-07","host":"lab-07","columns":{"team":"web"}}}}',0,NULL,NULL);
INSERT INTO "statuses" VALUES(1767795840.0,1.0e+18,0,0,'bb82030dbc2bcaba','bb82030dbc2bcaba','default','failing',NULL,'{"":"Description","id":"bb82030dbc2bcaba","user_id":"u1","host":"lab-07","names":["lab-07"],"attributes":{"user.email":"lab@example.com"},"senders":[1],"rows":{"717a6cbdb98b7c57":{"":"InventoryRow","name":"lab-07","host":"lab-07","columns":{"team":"web"}}}}',0,NULL,NULL);
CREATE TABLE uptime (
	run TEXT NOT NULL,
	started DOUBLE NOT NULL,
	ended DOUBLE NOT NULL,
	PRIMARY KEY (run)
);
INSERT INTO "uptime" VALUES('a',1767571200.0,1767657600.0);
INSERT INTO "uptime" VALUES('b',1767679200.0,1767830400.0);
CREATE TABLE verdicts (
	family TEXT NOT NULL,
	id TEXT NOT NULL,
	body TEXT NOT NULL,
	CONSTRAINT verdicts_key PRIMARY KEY (family, id)
);
INSERT INTO "verdicts" VALUES('a4b02eaec815cdf9','a4b02eaec815cdf9','{"":"Verdict","installation":{"":"Description","id":"a4b02eaec815cdf9","host":"in-a-drawer","names":["in-a-drawer"],"rows":{"a4b02eaec815cdf9":{"":"InventoryRow","name":"in-a-drawer","host":"in-a-drawer","columns":{"team":"legal"}}}},"group":"hold","status":"unverified","reason":"never_seen"}');
INSERT INTO "verdicts" VALUES('bb82030dbc2bcaba','bb82030dbc2bcaba','{"":"Verdict","installation":{"":"Description","id":"bb82030dbc2bcaba","user_id":"u1","host":"lab-07","names":["lab-07"],"attributes":{"user.email":"lab@example.com"},"senders":[1],"rows":{"717a6cbdb98b7c57":{"":"InventoryRow","name":"lab-07","host":"lab-07","columns":{"team":"web"}}}},"group":"default","status":"failing","findings":[{"":"Finding","rule":"unswept_files","reason":"symlinked_project","severity":"warning","since":1767795840.0,"message":"9 old conversation file(s) lie under a project folder that is a symbolic link, which the sweep never enters and reports as clean. Replace the link with the real folder.","evidence":{"":"Scan","at":1767795840.0,"result":"complete","period_days":14,"used_default":false,"managed":"managed","marker_at":1767787208.64,"marker_period_days":14,"used_at":1767791520.0,"client_version":"2.1.358","expired":8,"due_at":1767794112.0,"symlinked_project":9,"clock_reset":0},"group":"default","totals":{"":"Totals","first_at":1767795840.0,"facts":1}},{"":"Finding","rule":"sweep_errors","reason":null,"severity":"warning","since":1767787208.64,"message":"The sweep met 5 error(s), so expired files may remain. It can''t list or change a folder, often one left by sudo. Run `sweepwatch scan` on the machine, and give the folder back to its user.","evidence":{"":"Sweep","at":1767787208.64,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":1,"session_files_deleted":2,"artifacts_deleted":3,"files_retained_fresh":4,"files_past_cutoff":0,"error_count":5,"transcripts_exempted_desktop":6,"history_entries_pruned":7},"group":"default","totals":{"":"Totals","first_at":1767787208.64,"facts":1,"transcripts_deleted":1},"waiver":{"":"Waiver","match":{"host.name":["lab-07"]},"owner":"it-ops","reason":"disk swap","expires":1769904000.0,"rule":"sweep_errors","starts":null}}],"sweeps":3,"period_days":14,"managed":true,"managed_days":14,"version":"2.1.358","last_sweep_at":1767787208.64,"last_complete_at":1767787208.64,"last_scan_at":1767795840.0,"last_active_at":1767787208.64,"last_seen_at":1767795840.0}');
CREATE TABLE versions (
	kind TEXT NOT NULL,
	body TEXT NOT NULL,
	number INTEGER NOT NULL,
	loaded_at DOUBLE NOT NULL,
	effective_from DOUBLE,
	PRIMARY KEY (kind, number)
);
INSERT INTO "versions" VALUES('policy','[{"name":"hold","match":{"team":["legal"]},"policy":{"min_days":1825,"max_days":null,"require_managed":true,"allow_default":false,"expect_telemetry":true,"silent_after_days":3,"grace_days":5,"idle_after_days":7,"retire_after_days":90},"ephemeral":false},{"name":"default","match":{},"policy":{"min_days":30,"max_days":30,"require_managed":true,"allow_default":false,"expect_telemetry":true,"silent_after_days":3,"grace_days":5,"idle_after_days":7,"retire_after_days":90},"ephemeral":false}]',0,1767571200.0,NULL);
INSERT INTO "versions" VALUES('waivers','[{"match":{"host.name":["lab-07"]},"owner":"it-ops","reason":"disk swap","expires":1769904000.0,"rule":"sweep_errors","starts":null}]',0,1767571200.0,NULL);
INSERT INTO "versions" VALUES('policy','[{"name":"hold","match":{"team":["legal"]},"policy":{"min_days":1825,"max_days":null,"require_managed":true,"allow_default":false,"expect_telemetry":true,"silent_after_days":3,"grace_days":5,"idle_after_days":7,"retire_after_days":90},"ephemeral":false},{"name":"default","match":{},"policy":{"min_days":14,"max_days":14,"require_managed":true,"allow_default":false,"expect_telemetry":true,"silent_after_days":3,"grace_days":5,"idle_after_days":7,"retire_after_days":90},"ephemeral":false}]',1,1767744000.0,NULL);
CREATE TABLE webhooks (
	position BIGINT NOT NULL,
	added_at DOUBLE NOT NULL,
	next_at DOUBLE NOT NULL,
	failing_since DOUBLE,
	id TEXT NOT NULL,
	digest TEXT NOT NULL,
	severity TEXT NOT NULL,
	group_names TEXT NOT NULL,
	recent TEXT NOT NULL,
	error TEXT,
	seal TEXT, holds BOOLEAN DEFAULT 0 NOT NULL,
	CONSTRAINT webhooks_key PRIMARY KEY (id)
)
 WITHOUT ROWID

;
CREATE INDEX ledger_kind ON ledger (kind);
CREATE INDEX installations_id ON installations (id);
CREATE INDEX matches_row ON matches ("row", until, since);
CREATE INDEX notifications_webhook ON notifications (webhook, due_at);
CREATE INDEX senders_id ON senders (id);
CREATE INDEX senders_family ON senders (family);
CREATE INDEX senders_host_key ON senders (host_key, first_event_at);
CREATE INDEX senders_machine_key ON senders (machine_key, first_event_at);
CREATE INDEX senders_serial_key ON senders (serial_key);
CREATE INDEX inventory_host_key ON inventory (host_key);
CREATE INDEX inventory_machine_key ON inventory (machine_key);
CREATE INDEX inventory_serial_key ON inventory (serial_key);
CREATE INDEX statuses_until ON statuses (until, since, retired, status, group_name, ephemeral, hidden);
CREATE INDEX families_revision ON families (revision);
CREATE INDEX families_judged_at ON families (judged_at);
CREATE INDEX families_due_at ON families (due_at);
CREATE INDEX queue_can_wait ON queue (can_wait, queued_at);
CREATE INDEX installations_live ON installations (live, rank, host, id, group_name, status, ephemeral, period_days, last_sweep_at, last_scan_at, hidden, lost);
CREATE INDEX installations_ephemeral ON installations (ephemeral, group_name, status, reason, period_days, management, lost, live, reports_sweeps, last_active_at, last_sweep_at, hidden, files_past_cutoff, sweep_errors);
CREATE INDEX findings_until ON findings (until, family, installation, rule, reason, severity, waived, awaits_sweep);
COMMIT;
