# Histories in the format of fleets.yaml, about a sweep that stops.

- story: A bad managed file was pushed yesterday, and Claude Code has refused to start since
  evidence:
    - {days_ago: [2], host: mac-1, sweep: {}}
    - {days_ago: [1, 0], host: mac-1, refused: policy_invalid}
  expect: [{all: {status: failing, finding: "sweep_skipped:policy_invalid", fix_by: admin}}]

- story: The fleet's policy helper fails on a machine that has never swept
  evidence: [{days_ago: [0], host: mac-1, refused: helper_failed}]
  expect: [{all: {status: failing, finding: "sweep_skipped:refused", fix_by: admin}}]

- story: The file is put right, and the next session sweeps
  evidence:
    - {days_ago: [2, 1], host: mac-1, refused: policy_invalid}
    - {days_ago: [0], host: mac-1, sweep: {}}
  expect: [{all: {status: passing}}]

- story: A copied recipe pins service.version at 1.0.0, and the laptop is used daily but has stopped sweeping
  evidence:
    - {days_ago: [6], host: mac-1, with: {service.version: 1.0.0}, sweep: {}}
    - {days_ago: [5, 4, 3, 2, 1, 0], host: mac-1, with: {service.version: 1.0.0}, use: true}
  expect: [{all: {rule: sweep_silent}}]

- story: Only a broken settings file keeps a sweep from deleting early again, so the period must be put right first
  config: {policy: {period_days: {min: 365}}}
  evidence:
    - {days_ago: [5], host: mac-1, sweep: {period_days: 30, used_default: true, transcripts_deleted: 50}}
    - {days_ago: [4, 3, 1], host: mac-1, skip: settings_unknowable}
  expect: [{all: {rule: sweep_skipped}}, {none: {leads: sweep_skipped}}]
