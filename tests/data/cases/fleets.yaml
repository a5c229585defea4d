# Small histories with their right verdicts.
#
# evidence: one item for each of `days_ago`. `id` is user.id (u1 unless given), `host` is host.name, `machine` is host.id,
#   `serial` is host.serial, `os` is os.type (darwin unless given), and `with` holds more resource attributes.
#   `sweep` changes a clean 14-day sweep; `skip` is a skip_reason; `use` is any other event; `scan` changes a clean
#   scan's record, with its times in days ago. `refused` is a start that the client refused, by its error.type.
#   `record` holds more attributes of the record. `host: "{new}"` is another name each day.
# config: `policy: {period_days: 14}` unless given. In `inventory`, {N} is the date N days ago, and {Ns} that time in seconds.
# expect: `rows` counts the live installations. `some` (`count` of them), `all` and `none` match them by status, reason,
#   group, open `rule`, `finding` (rule:reason), the leading cause's rule (`leads`), or its `fix_by`.
#   With `report: [FROM, TO]`, in days ago, they match that report's installations, and `outcome` too. `report: []` is the
#   default range, `answer` is `summary.holds.answer`, and `exit` is the command's status.

- story: One laptop has an office name and a home name, sends no machine id, and never sweeps at home
  evidence:
    - {days_ago: [5.4, 4.4, 3.4, 2.4, 1.4, 0.4], host: Rins-MacBook-Pro.local, sweep: {}}
    - {days_ago: [5, 4, 3, 2, 1, 0], host: Mac.home.example, use: true}
  expect: [{none: {status: failing}}, {some: {status: passing}}, {some: {reason: shared_id}}]

- story: The same laptop sends a machine id
  evidence:
    - {days_ago: [5.4, 4.4, 3.4, 2.4, 1.4, 0.4], host: Rins-MacBook-Pro.local, machine: 6F1D2C3B-0000-5000-8000-00000000000A, sweep: {}}
    - {days_ago: [5, 4, 3, 2, 1, 0], host: Mac.home.example, machine: 6f1d2c3b-0000-5000-8000-00000000000a, use: true}
  expect: [{rows: 1}, {all: {status: passing}}]

- story: A machine that already reports begins to send its id, as after an upgrade of sweepwatch
  evidence:
    - {days_ago: [4, 3], host: mac-1, skip: settings_unknowable}
    - {days_ago: [1, 0], host: mac-1, machine: 6F1D2C3B-0000-5000-8000-00000000000A, sweep: {}}
  expect: [{rows: 1}, {all: {status: passing}}]

- story: Two clones share an id and a name, and only their machine ids differ
  evidence:
    - {days_ago: [2.2, 1.2, 0.2], host: vdi, os: linux, machine: aaaa0000aaaa0000aaaa0000aaaa0001, skip: settings_unknowable}
    - {days_ago: [2, 1, 0], host: vdi, os: linux, machine: aaaa0000aaaa0000aaaa0000aaaa0002, sweep: {}}
  expect: [{rows: 2}, {some: {rule: sweep_skipped}}, {some: {status: passing}}]

- story: An image was cloned with its machine id, and the clones take turns to report
  evidence:
    - {days_ago: [3.2, 2.2, 1.2, 0.2], host: vdi-1, os: linux, machine: aaaa0000aaaa0000aaaa0000aaaa0001, skip: settings_unknowable}
    - {days_ago: [3, 2, 1, 0], host: vdi-2, os: linux, machine: aaaa0000aaaa0000aaaa0000aaaa0001, sweep: {}}
  expect: [{rows: 2}, {some: {rule: sweep_skipped}}, {some: {status: passing}}]

- story: One person has two listed machines behind a gateway, and one never sweeps
  inventory: "host\ndesk-1\nlap-1\n"
  evidence:
    - {days_ago: [4, 3, 2, 1, 0], host: desk-1, sweep: {}}
    - {days_ago: [4, 3, 2, 1, 0], host: lap-1, use: true}
  expect: [{rows: 2}, {some: {rule: sweep_silent}}]

- story: The MDM did not fill in the serial number, so the name must do
  inventory: "Computer Name,Serial Number\nmac-1,C02AAA111\nmac-2,C02BBB222\n"
  evidence:
    - {days_ago: [0], host: mac-1, serial: $SERIALNUMBER, sweep: {}}
  expect: [{rows: 2}, {count: 1, some: {reason: never_seen}}]

- story: A laptop had another name for one day, weeks ago
  evidence:
    - {days_ago: [30, 25, 19, 14, 9, 4, 0], host: mac-1, sweep: {}}
    - {days_ago: [20], host: dhcp-10-4-7-22, use: true}
  expect: [{rows: 1}, {all: {status: passing}}]

- story: A laptop under legal hold gets another name, and the fleet's period
  config:
    policy: {period_days: 14}
    groups: [{name: hold, match: {host.name: mac-7}, policy: {period_days: {min: 1825}}}]
  evidence:
    - {days_ago: [6, 5], host: mac-7, sweep: {period_days: 1825}}
    - {days_ago: [1], host: mac-7-2, sweep: {transcripts_deleted: 300}}
  expect: [{some: {rule: early_deletion}}]

- story: A hold is placed on a machine that uses the fleet's period, and its next sweep would delete
  config:
    policy: {period_days: 14}
    groups: [{name: hold, match: {team: legal}, policy: {period_days: {min: 1825}}}]
  evidence:
    - {days_ago: [3], host: mac-7, with: {team: web}, sweep: {}}
    - {days_ago: [0], host: mac-7, with: {team: legal}, use: true}
  expect: [{some: {status: failing, rule: period_mismatch}}]

- story: A machine stopped sending the attribute that put it on hold, a month ago
  config:
    policy: {period_days: 14}
    groups: [{name: hold, match: {team: legal}, policy: {period_days: {min: 1825}}}]
  evidence:
    - {days_ago: [40], host: mac-7, with: {team: legal}, sweep: {period_days: 1825}}
    - {days_ago: [30], host: mac-7, sweep: {transcripts_deleted: 9}}
    - {days_ago: [28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0], host: mac-7, sweep: {}}
  expect: [{all: {status: passing, group: default}}, {report: [35, 25], some: {rule: early_deletion}}]

- story: A machine moves between teams and back, which changes nothing that went before
  config:
    policy: {period_days: 14}
    groups: [{name: hold, match: {team: legal}, policy: {period_days: {min: 1825}}}]
  evidence:
    - {days_ago: [60], host: m, with: {team: legal}, sweep: {period_days: 1825}}
    - {days_ago: [55], host: m, with: {team: web}, sweep: {}}
    - {days_ago: [50], host: m, with: {team: legal}, sweep: {period_days: 1825}}
    - {days_ago: [45], host: m, with: {team: legal}, sweep: {transcripts_deleted: 80}}
    - {days_ago: [40], host: m, with: {team: legal}, sweep: {period_days: 1825}}
    - {days_ago: [0], host: m, with: {team: web}, sweep: {}}
  expect: [{report: [52, 38], some: {outcome: failed, rule: early_deletion}}]

- story: Two people share a host. One reports events; the other's directory is only scanned, and can't sweep
  evidence:
    - {days_ago: [2, 1, 0], id: u1, host: build-1, sweep: {}}
    - {days_ago: [0.1], id: u2, host: build-1, scan: {result: skipped, skip_reason: settings_unknowable, marker_at: 40, used_at: 0.2}}
  expect: [{rows: 2}, {some: {rule: sweep_skipped}}]

- story: Behind a gateway, a scan has another id than the events, but its marker is their last sweep
  evidence:
    - {days_ago: [2, 1], id: person, host: lap-1, sweep: {}}
    - {days_ago: [0], id: local, host: lap-1, scan: {marker_at: 1, used_at: 1}}
  expect: [{rows: 1}, {all: {status: passing}}]

- story: A machine lost the profile that holds both the period and the endpoint
  evidence:
    - {days_ago: [80, 79], host: mac-1, sweep: {}}
  expect: [{all: {status: idle, reason: not_heard}}, {report: [85, 0], all: {outcome: lost_contact}}]

- story: The same, and the MDM saw it yesterday
  inventory: "Computer Name,Last Check-in\nmac-1,{1}\n"
  evidence:
    - {days_ago: [80, 79], host: mac-1, sweep: {}}
  expect: [{all: {status: unverified, reason: not_reporting}}]

- story: A holiday of three weeks ends with a good sweep
  evidence:
    - {days_ago: [30, 29, 8, 5, 2, 0], host: mac-1, sweep: {}}
  expect: [{all: {status: passing}}, {report: [30, 0], all: {outcome: verified}}]

- story: Nobody uses the machine, and its scans show that
  evidence:
    - {days_ago: [10], host: mac-1, sweep: {}}
    - {days_ago: [6, 3, 0], host: mac-1, scan: {marker_at: 10, used_at: 10}}
  expect: [{all: {status: idle, reason: confirmed}}]

- story: Events stop, and sessions are too short to sweep, but scans show new transcripts every day
  evidence:
    - {days_ago: [12], host: mac-1, sweep: {}}
    - {days_ago: [4], host: mac-1, scan: {marker_at: 12, used_at: 4.1}}
    - {days_ago: [3], host: mac-1, scan: {marker_at: 12, used_at: 3.1}}
    - {days_ago: [2], host: mac-1, scan: {marker_at: 12, used_at: 2.1}}
    - {days_ago: [0], host: mac-1, scan: {marker_at: 12, used_at: 0.1}}
  expect: [{all: {status: failing, rule: sweep_silent}}]

- story: A period from before the rollout must not come back because one sweep is skipped
  evidence:
    - {days_ago: [59], host: mac-1, sweep: {period_days: 30, used_default: true}}
    - {days_ago: [1], host: mac-1, scan: {marker_at: 1.1, used_at: 1.1}}
    - {days_ago: [0], host: mac-1, skip: user_source_disabled}
  expect: [{some: {rule: sweep_skipped}}, {none: {rule: default_period}}]

- story: An MDM lists Macs by the names that people gave them
  inventory: |
    Computer Name,Serial Number
    Rin's MacBook Pro,C02AAA111
    Tam’s MacBook Pro (2),C02BBB222
    J. Oak's MacBook Air,C02CCC333
    J. Elm's MacBook Air,C02DDD444
    Zoë’s iMac,C02EEE555
  evidence:
    - {days_ago: [0], id: u1, host: Rins-MacBook-Pro.local, sweep: {}}
    - {days_ago: [0], id: u2, host: Tams-MacBook-Pro-2.local, sweep: {}}
    - {days_ago: [0], id: u3, host: dhcp-10-0-0-9, serial: c02ccc333, sweep: {}}
  expect: [{rows: 5}, {count: 2, some: {reason: never_seen}}]

- story: The inventory has each Mac's hardware id, and no name fits
  inventory: "Computer Name,UDID\nDesign 04,6F1D2C3B-0000-5000-8000-00000000000A\n"
  evidence:
    - {days_ago: [0], host: dhcp-10-0-0-9, machine: 6f1d2c3b-0000-5000-8000-00000000000a, sweep: {}}
  expect: [{rows: 1}, {all: {status: passing}}]

- story: Three listed machines have one name, and only one of them reports
  inventory: "Computer Name,Serial Number\nMacBook-Pro,C02AAA111\nMacBook-Pro,C02BBB222\nMacBook-Pro,C02CCC333\n"
  evidence:
    - {days_ago: [0], host: MacBook-Pro.local, serial: C02BBB222, sweep: {}}
  expect: [{rows: 3}, {count: 2, some: {reason: never_seen}}]

- story: The client can't tell what the server-managed settings say
  evidence:
    - {days_ago: [0], host: mac-1, skip: remote_settings_unknowable}
  expect: [{all: {finding: "sweep_skipped:remote_settings_unknowable"}}]
