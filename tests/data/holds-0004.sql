-- Format 0004, as 31dd0ad wrote and pruned it: a running hold, one that ended by being left out, and a `preserve` group.
-- Seal: 12-92a667decfd4092acc760807c2236e307ad3ef899e7e2cc09a32da83325522ed
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0004');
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
INSERT INTO "facts" VALUES(1,20460,4018527345041114,NULL,1767787200.0,'activity','{"at":1767787200.0,"last_hour":1767787200.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(1,20460,7693921646669828,14,1767787200.0,'sweep','{"at":1767787200.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(1,20462,1217205555726726,14,1767960000.0,'sweep','{"at":1767960000.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":6,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(1,20462,4589709106457491,NULL,1767960000.0,'activity','{"at":1767960000.0,"last_hour":1767960000.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(1,20464,7317879392015094,1825,1768132800.0,'sweep','{"at":1768132800.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(1,20464,8822078052915229,NULL,1768132800.0,'activity','{"at":1768132800.0,"last_hour":1768132800.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(1,20466,2381268737852978,1825,1768305600.0,'sweep','{"at":1768305600.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(1,20466,3052257143654507,NULL,1768305600.0,'activity','{"at":1768305600.0,"last_hour":1768305600.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(1,20468,2466338424554085,1825,1768478400.0,'sweep','{"at":1768478400.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(1,20468,7801435805928705,NULL,1768478400.0,'activity','{"at":1768478400.0,"last_hour":1768478400.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(1,20470,1595949415431121,NULL,1768651200.0,'activity','{"at":1768651200.0,"last_hour":1768651200.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(1,20470,6238393226961120,1825,1768651200.0,'sweep','{"at":1768651200.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(2,20460,4018527345041114,NULL,1767787200.0,'activity','{"at":1767787200.0,"last_hour":1767787200.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(2,20460,7693921646669828,14,1767787200.0,'sweep','{"at":1767787200.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(2,20462,4589709106457491,NULL,1767960000.0,'activity','{"at":1767960000.0,"last_hour":1767960000.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(2,20462,5391670171746600,1825,1767960000.0,'sweep','{"at":1767960000.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(2,20464,7317879392015094,1825,1768132800.0,'sweep','{"at":1768132800.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(2,20464,8822078052915229,NULL,1768132800.0,'activity','{"at":1768132800.0,"last_hour":1768132800.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(2,20466,2381268737852978,1825,1768305600.0,'sweep','{"at":1768305600.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(2,20466,3052257143654507,NULL,1768305600.0,'activity','{"at":1768305600.0,"last_hour":1768305600.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(2,20468,3287673506289405,14,1768478400.0,'sweep','{"at":1768478400.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(2,20468,7801435805928705,NULL,1768478400.0,'activity','{"at":1768478400.0,"last_hour":1768478400.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(2,20470,1595949415431121,NULL,1768651200.0,'activity','{"at":1768651200.0,"last_hour":1768651200.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(2,20470,6802706060176333,14,1768651200.0,'sweep','{"at":1768651200.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(3,20458,3062026369199802,NULL,1767614400.0,'activity','{"at":1767614400.0,"last_hour":1767614400.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(3,20458,8823335229786574,1825,1767614400.0,'sweep','{"at":1767614400.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(3,20460,1442333964507425,1825,1767787200.0,'sweep','{"at":1767787200.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(3,20460,4018527345041114,NULL,1767787200.0,'activity','{"at":1767787200.0,"last_hour":1767787200.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(3,20462,4589709106457491,NULL,1767960000.0,'activity','{"at":1767960000.0,"last_hour":1767960000.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(3,20462,5391670171746600,1825,1767960000.0,'sweep','{"at":1767960000.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(3,20464,7317879392015094,1825,1768132800.0,'sweep','{"at":1768132800.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(3,20464,8822078052915229,NULL,1768132800.0,'activity','{"at":1768132800.0,"last_hour":1768132800.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(3,20466,2381268737852978,1825,1768305600.0,'sweep','{"at":1768305600.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(3,20466,3052257143654507,NULL,1768305600.0,'activity','{"at":1768305600.0,"last_hour":1768305600.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(3,20468,2466338424554085,1825,1768478400.0,'sweep','{"at":1768478400.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(3,20468,7801435805928705,NULL,1768478400.0,'activity','{"at":1768478400.0,"last_hour":1768478400.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(3,20470,1595949415431121,NULL,1768651200.0,'activity','{"at":1768651200.0,"last_hour":1768651200.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(3,20470,6238393226961120,1825,1768651200.0,'sweep','{"at":1768651200.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(4,20462,4589709106457491,NULL,1767960000.0,'activity','{"at":1767960000.0,"last_hour":1767960000.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(4,20462,8279297976079626,14,1767960000.0,'sweep','{"at":1767960000.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(4,20464,1325296250080353,14,1768132800.0,'sweep','{"at":1768132800.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(4,20464,8822078052915229,NULL,1768132800.0,'activity','{"at":1768132800.0,"last_hour":1768132800.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(4,20466,3052257143654507,NULL,1768305600.0,'activity','{"at":1768305600.0,"last_hour":1768305600.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(4,20466,7438202065179968,14,1768305600.0,'sweep','{"at":1768305600.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(4,20468,3287673506289405,14,1768478400.0,'sweep','{"at":1768478400.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
INSERT INTO "facts" VALUES(4,20468,7801435805928705,NULL,1768478400.0,'activity','{"at":1768478400.0,"last_hour":1768478400.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(4,20470,1595949415431121,NULL,1768651200.0,'activity','{"at":1768651200.0,"last_hour":1768651200.0,"version":"2.1.358"}');
INSERT INTO "facts" VALUES(4,20470,6802706060176333,14,1768651200.0,'sweep','{"at":1768651200.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}');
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
INSERT INTO "families" VALUES(5,4,1.0e+18,1768253760.0,'687ffa67ab2fe128',NULL,NULL,NULL);
INSERT INTO "families" VALUES(5,4,1.0e+18,1768253760.0,'846c33852177920e',NULL,NULL,NULL);
INSERT INTO "families" VALUES(5,4,1.0e+18,1768253760.0,'670f01bfb6f9f2d7',NULL,NULL,NULL);
INSERT INTO "families" VALUES(5,4,1.0e+18,1768253760.0,'1dc4c62184ba0cbe',NULL,NULL,NULL);
INSERT INTO "families" VALUES(5,11,1769256000.0,1768690080.0,'e96e02d8e47f2a7c','{"":"Checkpoint","at":1768608000.0,"progress":{"e96e02d8e47f2a7c":{"":"Progress","states":[{"":"Spell","value":{"":"State","installation":{"":"Description","id":"e96e02d8e47f2a7c","user_id":"sam","host":"sam-mbp","names":["sam-mbp"],"senders":[4],"rows":{"846c33852177920e":{"":"InventoryRow","name":"sam-mbp","host":"sam-mbp","owner":"sam@example.com"}}},"group":"default","status":"passing"},"since":1767614400.0}],"rows":[{"":"Spell","value":"846c33852177920e","since":1767614400.0}],"findings":[],"past_groups":[[1767614400.0,"default"]],"holds":[]}},"facts":[[4,{"":"Sweep","at":1768478400.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}],[4,{"":"Activity","at":1768478400.0,"last_hour":1768478400.0,"version":"2.1.358"}]],"check_ins":{"846c33852177920e":[]}}','{"":"Checkpoint","at":1768089600.0,"progress":{"e96e02d8e47f2a7c":{"":"Progress","states":[{"":"Spell","value":{"":"State","installation":{"":"Description","id":"e96e02d8e47f2a7c","user_id":"sam","host":"sam-mbp","names":["sam-mbp"],"senders":[4],"rows":{"846c33852177920e":{"":"InventoryRow","name":"sam-mbp","host":"sam-mbp","owner":"sam@example.com"}}},"group":"default","status":"passing"},"since":1767614400.0}],"rows":[{"":"Spell","value":"846c33852177920e","since":1767614400.0}],"findings":[],"past_groups":[[1767614400.0,"default"]],"holds":[]}}}','0444060847edc102755aa1822cf8c67d');
INSERT INTO "families" VALUES(5,12,1769256000.0,1768690080.0,'c0efc4493cb6f04a','{"":"Checkpoint","at":1768608000.0,"progress":{"c0efc4493cb6f04a":{"":"Progress","states":[{"":"Spell","value":{"":"State","installation":{"":"Description","id":"c0efc4493cb6f04a","user_id":"rin","host":"rin-mbp","names":["rin-mbp"],"senders":[1],"rows":{"687ffa67ab2fe128":{"":"InventoryRow","name":"rin-mbp","host":"rin-mbp","owner":"rin@example.com"}}},"group":"default","status":"passing","holds":["running"],"hidden":true},"since":1768564800.0}],"phases":[],"rows":[{"":"Spell","value":"687ffa67ab2fe128","since":1767614400.0}],"findings":[],"quiet_finding":{"":"Finding","rule":"early_deletion","reason":null,"severity":"critical","since":1767960000.0,"message":"On 2026-01-09 a sweep deleted 6 transcripts under a period of 14 days, below the minimum of 1,825 days then in force. Its user''s, a repository''s or managed settings set it; one repository''s sweeps the whole directory. First mend the period, or the next sweep deletes them again. Set cleanupPeriodDays in managed settings, which overrides every other file. Then restore them from a backup made before 2026-01-09. This finding closes 7 days after the last such sweep.","evidence":{"":"Sweep","at":1767960000.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":6,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0},"group":"default","totals":{"":"Totals","first_at":1767960000.0,"facts":1,"transcripts_deleted":6,"deleted_by_period":[[14,6]]}},"past_groups":[[1767614400.0,"default"]],"holds":[{"":"HoldPhase","name":"running","phase":"held","since":1767830400.0,"why":"The hold was placed, and matched owner rin@example.com.","min_period_days":1825,"hidden_from":1767830400.0,"joined_by":{"user.id":["rin"],"host.name":["rin-mbp","rin-mbp"],"host.id":["",""],"host.serial":["",""],"owner":["rin@example.com"],"user.email":["rin@example.com"]}}],"too_long_since":1768132800.0}},"facts":[[1,{"":"Sweep","at":1768478400.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}],[1,{"":"Activity","at":1768478400.0,"last_hour":1768478400.0,"version":"2.1.358"}],[1,{"":"Sweep","at":1767960000.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":6,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}]],"check_ins":{"687ffa67ab2fe128":[]}}','{"":"Checkpoint","at":1767830400.0,"progress":{"c0efc4493cb6f04a":{"":"Progress","states":[{"":"Spell","value":{"":"State","installation":{"":"Description","id":"c0efc4493cb6f04a","user_id":"rin","host":"rin-mbp","names":["rin-mbp"],"senders":[1],"rows":{"687ffa67ab2fe128":{"":"InventoryRow","name":"rin-mbp","host":"rin-mbp","owner":"rin@example.com"}}},"group":"default","status":"passing"},"since":1767614400.0}],"rows":[{"":"Spell","value":"687ffa67ab2fe128","since":1767614400.0}],"findings":[],"past_groups":[[1767614400.0,"default"]],"holds":[]}}}','ef0586a7285c8425112d7eaa47de0c88');
INSERT INTO "families" VALUES(5,11,1769256000.0,1768690080.0,'1129e6f195d97e9e','{"":"Checkpoint","at":1768608000.0,"progress":{"1129e6f195d97e9e":{"":"Progress","states":[{"":"Spell","value":{"":"State","installation":{"":"Description","id":"1129e6f195d97e9e","user_id":"tam","host":"tam-mbp","names":["tam-mbp"],"senders":[2],"rows":{"670f01bfb6f9f2d7":{"":"InventoryRow","name":"tam-mbp","host":"tam-mbp","owner":"tam@example.com"}}},"group":"default","status":"passing"},"since":1768478400.0}],"rows":[{"":"Spell","value":"670f01bfb6f9f2d7","since":1767614400.0}],"findings":[],"past_groups":[[1767614400.0,"default"]],"holds":[{"":"HoldPhase","name":"ended","phase":"held","since":1767830400.0,"why":"The hold was placed, and matched owner tam@example.com.","min_period_days":1825,"hidden_from":1767830400.0,"until":1768176000.0},{"":"HoldPhase","name":"ended","phase":"released","since":1768176000.0,"why":"The hold was removed.","min_period_days":1825,"hidden_from":1768176000.0,"until":1768478400.0}]}},"facts":[[2,{"":"Sweep","at":1768478400.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}],[2,{"":"Activity","at":1768478400.0,"last_hour":1768478400.0,"version":"2.1.358"}]],"check_ins":{"670f01bfb6f9f2d7":[]}}','{"":"Checkpoint","at":1767830400.0,"progress":{"1129e6f195d97e9e":{"":"Progress","states":[{"":"Spell","value":{"":"State","installation":{"":"Description","id":"1129e6f195d97e9e","user_id":"tam","host":"tam-mbp","names":["tam-mbp"],"senders":[2],"rows":{"670f01bfb6f9f2d7":{"":"InventoryRow","name":"tam-mbp","host":"tam-mbp","owner":"tam@example.com"}}},"group":"default","status":"passing"},"since":1767614400.0}],"rows":[{"":"Spell","value":"670f01bfb6f9f2d7","since":1767614400.0}],"findings":[],"past_groups":[[1767614400.0,"default"]],"holds":[]}}}','6b96eebe9082d070cc205fcdb63e859c');
INSERT INTO "families" VALUES(5,9,1769256000.0,1768685760.0,'26ae784d194a5760','{"":"Checkpoint","at":1768608000.0,"progress":{"26ae784d194a5760":{"":"Progress","states":[{"":"Spell","value":{"":"State","installation":{"":"Description","id":"26ae784d194a5760","user_id":"kim","host":"kim-mbp","names":["kim-mbp"],"senders":[3],"rows":{"1dc4c62184ba0cbe":{"":"InventoryRow","name":"kim-mbp","host":"kim-mbp","owner":"kim@example.com"}}},"group":"kept","status":"passing"},"since":1767614400.0}],"rows":[{"":"Spell","value":"1dc4c62184ba0cbe","since":1767614400.0}],"findings":[],"past_groups":[[1767614400.0,"kept"]],"holds":[]}},"facts":[[3,{"":"Sweep","at":1768478400.0,"result":"complete","period_days":1825,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0}],[3,{"":"Activity","at":1768478400.0,"last_hour":1768478400.0,"version":"2.1.358"}]],"check_ins":{"1dc4c62184ba0cbe":[]}}',NULL,NULL);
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
	body TEXT NOT NULL, 
	CONSTRAINT findings_key PRIMARY KEY (family, until, installation, rule, reason)
)
 WITHOUT ROWID

;
INSERT INTO "findings" VALUES(1767830400.0,1767830400.0,1767960000.0,0,'1129e6f195d97e9e','1129e6f195d97e9e','period_mismatch','too_short','critical','{"":"Finding","rule":"period_mismatch","reason":"too_short","severity":"critical","since":1767830400.0,"message":"The sweep''s period of 14 days is too short; the policy is at least 1,825 days. Deliver managed settings with at least that period at once, since the next sweep deletes.","evidence":{"":"Sweep","at":1767787200.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0},"group":"default","totals":{"":"Totals","first_at":1767787200.0,"facts":1},"awaits_sweep":true}');
INSERT INTO "findings" VALUES(1767830400.0,1767830400.0,1767960000.0,0,'c0efc4493cb6f04a','c0efc4493cb6f04a','period_mismatch','too_short','critical','{"":"Finding","rule":"period_mismatch","reason":"too_short","severity":"critical","since":1767830400.0,"message":"The sweep''s period of 14 days is too short; the policy is at least 1,825 days. Deliver managed settings with at least that period at once, since the next sweep deletes.","evidence":{"":"Sweep","at":1767787200.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":0,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0},"group":"default","totals":{"":"Totals","first_at":1767787200.0,"facts":1},"awaits_sweep":true}');
INSERT INTO "findings" VALUES(1767830400.0,1767960000.0,1768132800.0,0,'c0efc4493cb6f04a','c0efc4493cb6f04a','period_mismatch','too_short','critical','{"":"Finding","rule":"period_mismatch","reason":"too_short","severity":"critical","since":1767830400.0,"message":"The sweep''s period of 14 days is too short; the policy is at least 1,825 days. Deliver managed settings with at least that period at once, since the next sweep deletes.","evidence":{"":"Sweep","at":1767960000.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":6,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0},"group":"default","totals":{"":"Totals","first_at":1767787200.0,"facts":2,"transcripts_deleted":6,"deleted_by_period":[[14,6]]},"explained_by":"early_deletion"}');
INSERT INTO "findings" VALUES(1767960000.0,1767960000.0,1768564800.0,0,'c0efc4493cb6f04a','c0efc4493cb6f04a','early_deletion','','critical','{"":"Finding","rule":"early_deletion","reason":null,"severity":"critical","since":1767960000.0,"message":"On 2026-01-09 a sweep deleted 6 transcripts under a period of 14 days, below the minimum of 1,825 days then in force. Its user''s, a repository''s or managed settings set it; one repository''s sweeps the whole directory. First mend the period, or the next sweep deletes them again. Set cleanupPeriodDays in managed settings, which overrides every other file. Then restore them from a backup made before 2026-01-09. This finding closes 7 days after the last such sweep.","evidence":{"":"Sweep","at":1767960000.0,"result":"complete","period_days":14,"used_default":false,"transcripts_deleted":6,"session_files_deleted":0,"artifacts_deleted":0,"files_past_cutoff":0,"error_count":0},"group":"default","totals":{"":"Totals","first_at":1767960000.0,"facts":1,"transcripts_deleted":6,"deleted_by_period":[[14,6]]}}');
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
INSERT INTO "holds" VALUES('1129e6f195d97e9e','1129e6f195d97e9e','ended','held','The hold was placed, and matched owner tam@example.com.',1767830400.0,1768176000.0,1767830400.0,1825);
INSERT INTO "holds" VALUES('1129e6f195d97e9e','1129e6f195d97e9e','ended','released','The hold was removed.',1768176000.0,1768478400.0,1768176000.0,1825);
INSERT INTO "holds" VALUES('c0efc4493cb6f04a','c0efc4493cb6f04a','running','held','The hold was placed, and matched owner rin@example.com.',1767830400.0,1.0e+18,1767830400.0,1825);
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
	"row" TEXT, hidden BOOLEAN DEFAULT 0 NOT NULL, cause TEXT, fix_by TEXT, 
	CONSTRAINT installations_key PRIMARY KEY (family, id)
)
 WITHOUT ROWID

;
INSERT INTO "installations" VALUES(420,14,1768651200.0,NULL,1768651200.0,1768651200.0,1,0,0,1,'1129e6f195d97e9e','1129e6f195d97e9e','tam','tam-mbp','
tam-mbp
','tam-mbp
tam@example.com','default','passing',NULL,'670f01bfb6f9f2d7',0,NULL,NULL);
INSERT INTO "installations" VALUES(420,1825,1768651200.0,NULL,1768651200.0,1768651200.0,1,0,0,1,'26ae784d194a5760','26ae784d194a5760','kim','kim-mbp','
kim-mbp
','kim-mbp
kim@example.com','kept','passing',NULL,'1dc4c62184ba0cbe',0,NULL,NULL);
INSERT INTO "installations" VALUES(420,1825,1768651200.0,NULL,1768651200.0,1768651200.0,1,0,0,1,'c0efc4493cb6f04a','c0efc4493cb6f04a','rin','rin-mbp','
rin-mbp
','rin-mbp
rin@example.com','default','passing',NULL,'687ffa67ab2fe128',1,NULL,NULL);
INSERT INTO "installations" VALUES(420,14,1768651200.0,NULL,1768651200.0,1768651200.0,1,0,0,1,'e96e02d8e47f2a7c','e96e02d8e47f2a7c','sam','sam-mbp','
sam-mbp
','sam-mbp
sam@example.com','default','passing',NULL,'846c33852177920e',0,NULL,NULL);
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
INSERT INTO "inventory" VALUES(0,1627308883031199,NULL,NULL,0.0,'1dc4c62184ba0cbe','61c9994bdc75141da5d85ae858487f73','{"name":"kim-mbp","host":"kim-mbp","serial":"","machine_id":"","owner":"kim@example.com","columns":{},"duplicate":""}');
INSERT INTO "inventory" VALUES(0,7580349055731619,NULL,NULL,0.0,'670f01bfb6f9f2d7','73d834999e9ec39623a8bcf4cc42f66f','{"name":"tam-mbp","host":"tam-mbp","serial":"","machine_id":"","owner":"tam@example.com","columns":{},"duplicate":""}');
INSERT INTO "inventory" VALUES(0,7158305047815469,NULL,NULL,0.0,'687ffa67ab2fe128','1626e0b97ddec89407d621e5942f4926','{"name":"rin-mbp","host":"rin-mbp","serial":"","machine_id":"","owner":"rin@example.com","columns":{},"duplicate":""}');
INSERT INTO "inventory" VALUES(0,5070688710848231,NULL,NULL,0.0,'846c33852177920e','170b686b9ec17f5c18145adb9474bc2a','{"name":"sam-mbp","host":"sam-mbp","serial":"","machine_id":"","owner":"sam@example.com","columns":{},"duplicate":""}');
CREATE TABLE inventory_details (
	checked_in_at DOUBLE, 
	id TEXT NOT NULL, 
	details TEXT NOT NULL, 
	search TEXT NOT NULL, 
	CONSTRAINT inventory_details_key PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "inventory_details" VALUES(NULL,'1dc4c62184ba0cbe','{"host":"kim-mbp","owner":"kim@example.com"}','kim-mbp
kim@example.com');
INSERT INTO "inventory_details" VALUES(NULL,'670f01bfb6f9f2d7','{"host":"tam-mbp","owner":"tam@example.com"}','tam-mbp
tam@example.com');
INSERT INTO "inventory_details" VALUES(NULL,'687ffa67ab2fe128','{"host":"rin-mbp","owner":"rin@example.com"}','rin-mbp
rin@example.com');
INSERT INTO "inventory_details" VALUES(NULL,'846c33852177920e','{"host":"sam-mbp","owner":"sam@example.com"}','sam-mbp
sam@example.com');
CREATE TABLE ledger (
	number BIGINT NOT NULL, 
	at DOUBLE NOT NULL, 
	kind TEXT NOT NULL, 
	note TEXT NOT NULL, 
	added TEXT NOT NULL, 
	removed TEXT NOT NULL, 
	CONSTRAINT ledger_key PRIMARY KEY (number)
);
INSERT INTO "ledger" VALUES(1,1.79890864924561238286e+09,'stored','','version policy 0 R4oLvNgim72n2chgHckv5JJh','');
INSERT INTO "ledger" VALUES(2,1.79890864926022124286e+09,'stored','','inventory 0 u0HJsJ1cRHCqjKLu8wo47B7D
inventory 0 QzYCPYrbYT4a9ot5xzNXfnen
inventory 0 z0i7XonZPDFkG+KFToL0qNCO
inventory 0 3XTbukoJB144sWxXZyPFALGd','');
INSERT INTO "ledger" VALUES(3,1.79890864934030914306e+09,'stored','','fact 1 20458 9Y2IUV8UimboBOJMW9ppv8AB
fact 2 20458 fBWRDm4ZmuaGTaMh/cGUOpFh
fact 3 20458 Nq3BLYDPzVRj02abYLPn+zb2
fact 4 20458 5xS+LnFrn+A5SKXJhsFrO8VN
sender 1 d0ybWBPWyLrEbU4gWBcBEtvu
family 1 uWaGWWhLprh97RFmosS3yhlg
sender 2 j9aX/8vSCf+orze14V8tThqr
family 2 JcIY3lcGIZPPb8j0f130DhKd
sender 3 RC1mFSlOYmo9lGcNoL6SQAgU
family 3 sZLN26YoSEx0124gYfmrlQk4
sender 4 pHo59mjK2yLCbYAXHAt5STjg
family 4 Hlow/WkLr5pgQfXGwkLtFocm','');
INSERT INTO "ledger" VALUES(4,1.79890864967833948137e+09,'stored','','fact 1 20460 rw4oIJ4SvUEeFd9N+F4PPwe6
fact 2 20460 nbftL+t+ZwmJPuVPW3wO5+3d
fact 3 20460 JGnUc9IatEBc2F8osIrM1qfY
fact 4 20460 ByOhnm6YLDlnowoO5m6Y7e7G','');
INSERT INTO "ledger" VALUES(5,1.79890864979272246363e+09,'stored','','version holds 0 O/yLH573Esr256Wvu7zsvnqb
version holds 1 g5BchsSzaftoQM5jqd/2jkfv','');
INSERT INTO "ledger" VALUES(6,1.79890864992190623278e+09,'stored','','fact 1 20462 rSIJyN5utLGXvJZN/sSVS+K9
fact 2 20462 lZxMjrhrV324mv6iaXHA6o8b
fact 3 20462 Of0er5r6Ft9qy7rChUaAvFGT
fact 4 20462 0nlkeTEANx/Hof0ou3bJS2LL','');
INSERT INTO "ledger" VALUES(7,1.79890865004754447933e+09,'stored','','fact 1 20464 ZWe5cP1WEUIH9ScXHz55FN+p
fact 2 20464 ZedfYurB3fezeEwQcB2VCUJ1
fact 3 20464 08oAxZXvCk4o7ARfxZJCTTFM
fact 4 20464 +4NzzScQ/4G1nEz/lSQT8WLi','');
INSERT INTO "ledger" VALUES(8,1.7989086501646296978e+09,'stored','','version holds 2 aDmJUZICYjl1o4bEqrSvMz07','');
INSERT INTO "ledger" VALUES(9,1.79890865025783443448e+09,'stored','','fact 1 20466 xPMylOXp/NDMhIZmKdwHaeoz
fact 2 20466 QC6Ruz5vOpxck+1YB5JAL5PH
fact 3 20466 OS0XhxycTUbIpuZjzHWLrpKP
fact 4 20466 jHkIlygSYWubDjjB0+LDC7Zc','');
INSERT INTO "ledger" VALUES(10,1.79890865034506464009e+09,'stored','','fact 1 20468 HykJS3P5iAFQMMxM8Rv9IBOf
fact 2 20468 V9b2Cz2/f92jlURxbLNInNBz
fact 3 20468 pTOLCLZGhLSOdUiRtBEizR38
fact 4 20468 sDcTxi344nVTE2WlHgo4pe8l','');
INSERT INTO "ledger" VALUES(11,1.79890865050405073161e+09,'stored','','fact 1 20470 BliJK9hdMeyczXuRKKn9f7f+
fact 2 20470 eBiqXmZr3d7lgG0v6o12uBOO
fact 3 20470 C22wZ64yrSo9X0Ld5EYMtQL9
fact 4 20470 b1hrf/vDQUdHZaeKF8nGnqsO','');
INSERT INTO "ledger" VALUES(12,1768685760.0,'pruned','[0, 4, 0, 1767744000]','base FzA/dB4D/ISWKx+LawSfAIme
base ouayP/Tny5UxKzIy/meZUYeU
base 2pLy50ZmkE+nvu20Hx1D+8R/
cutoff uGRTc+CX4y5NiZchzKGvv+VX','fact 2 20458 fBWRDm4ZmuaGTaMh/cGUOpFh
fact 1 20458 9Y2IUV8UimboBOJMW9ppv8AB
fact 4 20460 ByOhnm6YLDlnowoO5m6Y7e7G
fact 4 20458 5xS+LnFrn+A5SKXJhsFrO8VN');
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
INSERT INTO "matches" VALUES(1767614400.0,1.0e+18,'26ae784d194a5760','26ae784d194a5760','1dc4c62184ba0cbe');
INSERT INTO "matches" VALUES(1767614400.0,1.0e+18,'1129e6f195d97e9e','1129e6f195d97e9e','670f01bfb6f9f2d7');
INSERT INTO "matches" VALUES(1767614400.0,1.0e+18,'c0efc4493cb6f04a','c0efc4493cb6f04a','687ffa67ab2fe128');
INSERT INTO "matches" VALUES(1767614400.0,1.0e+18,'e96e02d8e47f2a7c','e96e02d8e47f2a7c','846c33852177920e');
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
	salt TEXT NOT NULL, 
	CONSTRAINT senders_key PRIMARY KEY (number)
)
 WITHOUT ROWID

;
INSERT INTO "senders" VALUES(1,6,NULL,7158305047815469,NULL,NULL,1767614400.0,1768651200.0,1767614400.0,NULL,'c0efc4493cb6f04a','c0efc4493cb6f04a','rin','rin-mbp','','','','50ec9e42fae030401ff1d637cb440550');
INSERT INTO "senders" VALUES(2,6,NULL,7580349055731619,NULL,NULL,1767614400.0,1768651200.0,1767614400.0,NULL,'1129e6f195d97e9e','1129e6f195d97e9e','tam','tam-mbp','','','','bc13868f25e2a88e126be2c65c8813c2');
INSERT INTO "senders" VALUES(3,7,NULL,1627308883031199,NULL,NULL,1767614400.0,1768651200.0,1767614400.0,NULL,'26ae784d194a5760','26ae784d194a5760','kim','kim-mbp','','','','c610cdaac02f25199b8b92e6e8d0b27b');
INSERT INTO "senders" VALUES(4,5,NULL,5070688710848231,NULL,NULL,1767614400.0,1768651200.0,1767614400.0,NULL,'e96e02d8e47f2a7c','e96e02d8e47f2a7c','sam','sam-mbp','','','','838cfa22a8b76af42c4ca18f848afea6');
CREATE TABLE state (
	revision BIGINT NOT NULL, 
	config_revision BIGINT NOT NULL, 
	senders_added BIGINT NOT NULL, 
	senders_removed BIGINT NOT NULL, 
	pruned_at DOUBLE NOT NULL, 
	pruned_before DOUBLE NOT NULL
, policy_revision BIGINT DEFAULT '0' NOT NULL, rebuild_revision BIGINT DEFAULT '0' NOT NULL, inventory_rows BIGINT DEFAULT '0' NOT NULL, inventory_rows_before BIGINT DEFAULT '0' NOT NULL, policy_changed_at DOUBLE DEFAULT '0' NOT NULL, rules_seen_at DOUBLE DEFAULT '0' NOT NULL, inventory_shrunk_at DOUBLE DEFAULT '0' NOT NULL, rules TEXT DEFAULT '' NOT NULL, inventory_digest TEXT DEFAULT '' NOT NULL, fully_pruned_at DOUBLE DEFAULT '0' NOT NULL);
INSERT INTO "state" VALUES(15,5,4,0,0.0,1768089600.0,5,3,4,0,1768176000.0,0.0,1681171200.0,'1','bec77124030d4d955f71255da6d99d6d4b74cd55e0d439db62238ddfa22e5d2d',1768685760.0);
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
	body TEXT NOT NULL, hidden BOOLEAN DEFAULT 0 NOT NULL, holds TEXT, 
	CONSTRAINT statuses_key PRIMARY KEY (family, until, installation)
)
 WITHOUT ROWID

;
INSERT INTO "statuses" VALUES(1767614400.0,1767830400.0,0,0,'1129e6f195d97e9e','1129e6f195d97e9e','default','passing',NULL,'{"":"Description","id":"1129e6f195d97e9e","user_id":"tam","host":"tam-mbp","names":["tam-mbp"],"senders":[2],"rows":{"670f01bfb6f9f2d7":{"":"InventoryRow","name":"tam-mbp","host":"tam-mbp","owner":"tam@example.com"}}}',0,NULL);
INSERT INTO "statuses" VALUES(1767830400.0,1767960000.0,0,0,'1129e6f195d97e9e','1129e6f195d97e9e','default','failing',NULL,'{"":"Description","id":"1129e6f195d97e9e","user_id":"tam","host":"tam-mbp","names":["tam-mbp"],"senders":[2],"rows":{"670f01bfb6f9f2d7":{"":"InventoryRow","name":"tam-mbp","host":"tam-mbp","owner":"tam@example.com"}}}',1,'ended');
INSERT INTO "statuses" VALUES(1767960000.0,1768176000.0,0,0,'1129e6f195d97e9e','1129e6f195d97e9e','default','passing',NULL,'{"":"Description","id":"1129e6f195d97e9e","user_id":"tam","host":"tam-mbp","names":["tam-mbp"],"senders":[2],"rows":{"670f01bfb6f9f2d7":{"":"InventoryRow","name":"tam-mbp","host":"tam-mbp","owner":"tam@example.com"}}}',1,'ended');
INSERT INTO "statuses" VALUES(1768176000.0,1768478400.0,0,0,'1129e6f195d97e9e','1129e6f195d97e9e','default','passing',NULL,'{"":"Description","id":"1129e6f195d97e9e","user_id":"tam","host":"tam-mbp","names":["tam-mbp"],"senders":[2],"rows":{"670f01bfb6f9f2d7":{"":"InventoryRow","name":"tam-mbp","host":"tam-mbp","owner":"tam@example.com"}}}',1,NULL);
INSERT INTO "statuses" VALUES(1768478400.0,1.0e+18,0,0,'1129e6f195d97e9e','1129e6f195d97e9e','default','passing',NULL,'{"":"Description","id":"1129e6f195d97e9e","user_id":"tam","host":"tam-mbp","names":["tam-mbp"],"senders":[2],"rows":{"670f01bfb6f9f2d7":{"":"InventoryRow","name":"tam-mbp","host":"tam-mbp","owner":"tam@example.com"}}}',0,NULL);
INSERT INTO "statuses" VALUES(0.0,1767614400.0,0,0,'1dc4c62184ba0cbe','1dc4c62184ba0cbe','kept','unverified','never_seen','{"":"Description","id":"1dc4c62184ba0cbe","host":"kim-mbp","names":["kim-mbp"],"rows":{"1dc4c62184ba0cbe":{"":"InventoryRow","name":"kim-mbp","host":"kim-mbp","owner":"kim@example.com"}}}',0,NULL);
INSERT INTO "statuses" VALUES(1767614400.0,1.0e+18,0,0,'26ae784d194a5760','26ae784d194a5760','kept','passing',NULL,'{"":"Description","id":"26ae784d194a5760","user_id":"kim","host":"kim-mbp","names":["kim-mbp"],"senders":[3],"rows":{"1dc4c62184ba0cbe":{"":"InventoryRow","name":"kim-mbp","host":"kim-mbp","owner":"kim@example.com"}}}',0,NULL);
INSERT INTO "statuses" VALUES(0.0,1767614400.0,0,0,'670f01bfb6f9f2d7','670f01bfb6f9f2d7','default','unverified','never_seen','{"":"Description","id":"670f01bfb6f9f2d7","host":"tam-mbp","names":["tam-mbp"],"rows":{"670f01bfb6f9f2d7":{"":"InventoryRow","name":"tam-mbp","host":"tam-mbp","owner":"tam@example.com"}}}',0,NULL);
INSERT INTO "statuses" VALUES(0.0,1767614400.0,0,0,'687ffa67ab2fe128','687ffa67ab2fe128','default','unverified','never_seen','{"":"Description","id":"687ffa67ab2fe128","host":"rin-mbp","names":["rin-mbp"],"rows":{"687ffa67ab2fe128":{"":"InventoryRow","name":"rin-mbp","host":"rin-mbp","owner":"rin@example.com"}}}',0,NULL);
INSERT INTO "statuses" VALUES(0.0,1767614400.0,0,0,'846c33852177920e','846c33852177920e','default','unverified','never_seen','{"":"Description","id":"846c33852177920e","host":"sam-mbp","names":["sam-mbp"],"rows":{"846c33852177920e":{"":"InventoryRow","name":"sam-mbp","host":"sam-mbp","owner":"sam@example.com"}}}',0,NULL);
INSERT INTO "statuses" VALUES(1767614400.0,1767830400.0,0,0,'c0efc4493cb6f04a','c0efc4493cb6f04a','default','passing',NULL,'{"":"Description","id":"c0efc4493cb6f04a","user_id":"rin","host":"rin-mbp","names":["rin-mbp"],"senders":[1],"rows":{"687ffa67ab2fe128":{"":"InventoryRow","name":"rin-mbp","host":"rin-mbp","owner":"rin@example.com"}}}',0,NULL);
INSERT INTO "statuses" VALUES(1767830400.0,1768564800.0,0,0,'c0efc4493cb6f04a','c0efc4493cb6f04a','default','failing',NULL,'{"":"Description","id":"c0efc4493cb6f04a","user_id":"rin","host":"rin-mbp","names":["rin-mbp"],"senders":[1],"rows":{"687ffa67ab2fe128":{"":"InventoryRow","name":"rin-mbp","host":"rin-mbp","owner":"rin@example.com"}}}',1,'running');
INSERT INTO "statuses" VALUES(1768564800.0,1.0e+18,0,0,'c0efc4493cb6f04a','c0efc4493cb6f04a','default','passing',NULL,'{"":"Description","id":"c0efc4493cb6f04a","user_id":"rin","host":"rin-mbp","names":["rin-mbp"],"senders":[1],"rows":{"687ffa67ab2fe128":{"":"InventoryRow","name":"rin-mbp","host":"rin-mbp","owner":"rin@example.com"}}}',1,'running');
INSERT INTO "statuses" VALUES(1767614400.0,1.0e+18,0,0,'e96e02d8e47f2a7c','e96e02d8e47f2a7c','default','passing',NULL,'{"":"Description","id":"e96e02d8e47f2a7c","user_id":"sam","host":"sam-mbp","names":["sam-mbp"],"senders":[4],"rows":{"846c33852177920e":{"":"InventoryRow","name":"sam-mbp","host":"sam-mbp","owner":"sam@example.com"}}}',0,NULL);
CREATE TABLE uptime (
	run TEXT NOT NULL, 
	started DOUBLE NOT NULL, 
	ended DOUBLE NOT NULL, 
	PRIMARY KEY (run)
);
CREATE TABLE verdicts (
	family TEXT NOT NULL, 
	id TEXT NOT NULL, 
	body TEXT NOT NULL, 
	CONSTRAINT verdicts_key PRIMARY KEY (family, id)
);
INSERT INTO "verdicts" VALUES('26ae784d194a5760','26ae784d194a5760','{"":"Verdict","installation":{"":"Description","id":"26ae784d194a5760","user_id":"kim","host":"kim-mbp","names":["kim-mbp"],"senders":[3],"rows":{"1dc4c62184ba0cbe":{"":"InventoryRow","name":"kim-mbp","host":"kim-mbp","owner":"kim@example.com"}}},"group":"kept","status":"passing","sweeps":7,"period_days":1825,"version":"2.1.358","last_sweep_at":1768651200.0,"last_complete_at":1768651200.0,"last_active_at":1768651200.0,"last_seen_at":1768651200.0}');
INSERT INTO "verdicts" VALUES('1129e6f195d97e9e','1129e6f195d97e9e','{"":"Verdict","installation":{"":"Description","id":"1129e6f195d97e9e","user_id":"tam","host":"tam-mbp","names":["tam-mbp"],"senders":[2],"rows":{"670f01bfb6f9f2d7":{"":"InventoryRow","name":"tam-mbp","host":"tam-mbp","owner":"tam@example.com"}}},"group":"default","status":"passing","sweeps":6,"period_days":14,"version":"2.1.358","last_sweep_at":1768651200.0,"last_complete_at":1768651200.0,"last_active_at":1768651200.0,"last_seen_at":1768651200.0}');
INSERT INTO "verdicts" VALUES('c0efc4493cb6f04a','c0efc4493cb6f04a','{"":"Verdict","installation":{"":"Description","id":"c0efc4493cb6f04a","user_id":"rin","host":"rin-mbp","names":["rin-mbp"],"senders":[1],"rows":{"687ffa67ab2fe128":{"":"InventoryRow","name":"rin-mbp","host":"rin-mbp","owner":"rin@example.com"}}},"group":"default","status":"passing","holds":["running"],"hidden":true,"sweeps":6,"period_days":1825,"version":"2.1.358","last_sweep_at":1768651200.0,"last_complete_at":1768651200.0,"last_active_at":1768651200.0,"last_seen_at":1768651200.0}');
INSERT INTO "verdicts" VALUES('e96e02d8e47f2a7c','e96e02d8e47f2a7c','{"":"Verdict","installation":{"":"Description","id":"e96e02d8e47f2a7c","user_id":"sam","host":"sam-mbp","names":["sam-mbp"],"senders":[4],"rows":{"846c33852177920e":{"":"InventoryRow","name":"sam-mbp","host":"sam-mbp","owner":"sam@example.com"}}},"group":"default","status":"passing","sweeps":5,"period_days":14,"version":"2.1.358","last_sweep_at":1768651200.0,"last_complete_at":1768651200.0,"last_active_at":1768651200.0,"last_seen_at":1768651200.0}');
CREATE TABLE versions (
	kind TEXT NOT NULL, 
	body TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	loaded_at DOUBLE NOT NULL, 
	effective_from DOUBLE, 
	PRIMARY KEY (kind, number)
);
INSERT INTO "versions" VALUES('policy','[{"name":"kept","match":{"owner":["kim@example.com"]},"policy":{"min_days":1825,"max_days":null,"require_managed":false,"allow_default":false,"expect_telemetry":true,"silent_after_days":3,"grace_days":7,"idle_after_days":7,"retire_after_days":90,"preserve":true,"max_text_age_days":null,"text_kinds":null},"ephemeral":false},{"name":"default","match":{},"policy":{"min_days":14,"max_days":14,"require_managed":false,"allow_default":false,"expect_telemetry":true,"silent_after_days":3,"grace_days":7,"idle_after_days":7,"retire_after_days":90,"preserve":false,"max_text_age_days":null,"text_kinds":null},"ephemeral":false}]',0,1681171200.0,NULL);
INSERT INTO "versions" VALUES('holds','[]',0,0.0,NULL);
INSERT INTO "versions" VALUES('holds','[{"name":"running","match":{"owner":["rin@example.com"]},"min_period_days":1825,"exceptions":{}},{"name":"ended","match":{"owner":["tam@example.com"]},"min_period_days":1825,"exceptions":{}}]',1,1767830400.0,NULL);
INSERT INTO "versions" VALUES('holds','[{"name":"running","match":{"owner":["rin@example.com"]},"min_period_days":1825,"exceptions":{}}]',2,1768176000.0,NULL);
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
CREATE INDEX findings_until ON findings (until, family, installation, rule, reason, severity, waived);
CREATE INDEX installations_live ON installations (live, rank, host, id, group_name, status, ephemeral, period_days, last_sweep_at, last_scan_at, hidden);
CREATE INDEX installations_ephemeral ON installations (ephemeral, group_name, status, reason, period_days, live, reports_sweeps, last_active_at, last_sweep_at, hidden);
CREATE INDEX statuses_until ON statuses (until, since, retired, status, group_name, ephemeral, hidden);
CREATE INDEX families_due_at ON families (due_at);
CREATE INDEX families_judged_at ON families (judged_at);
CREATE INDEX families_revision ON families (revision);
CREATE INDEX queue_can_wait ON queue (can_wait, queued_at);
COMMIT;
