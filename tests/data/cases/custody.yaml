# Histories in the format of fleets.yaml, about whom and what a hold covers.

- story: A hold names its person as owner, and her dev server, which is not in the inventory, deletes
  config: &owner {policy: {period_days: 14}, holds: [{name: case-9, match: {owner: rin@example.com}, min_period_days: 1825}]}
  inventory: &listed "Computer Name,Serial Number,Email Address\nmac-7,C02AAA111,rin@example.com\nmac-8,C02BBB222,tam@example.com\n"
  evidence:
    - {days_ago: [2, 1], id: u1, host: mac-7, serial: C02AAA111, sweep: {period_days: 1825}}
    - {days_ago: [1], id: u2, host: dev-3, os: linux, record: {user.email: rin@example.com}, sweep: {transcripts_deleted: 25}}
  expect: [{some: {host: dev-3, holds: [case-9], rule: early_deletion}}, {report: [3, 0], flags: [--hold, case-9], answer: lost}]

- story: The scanner finds a second directory on a held laptop, and there is no inventory
  config: &email {policy: {period_days: 14}, holds: [{name: case-9, match: {user.email: rin@example.com}, min_period_days: 1825}]}
  evidence:
    - {days_ago: [2, 1], id: u1, host: mac-7, serial: C02AAA111, record: {user.email: rin@example.com}, sweep: {period_days: 1825}}
    - {days_ago: [1, 0], id: u2, host: mac-7, serial: C02AAA111, scan: {period_days: 1825, marker_period_days: 1825, marker_at: 1.5, used_at: 1.5}}
  expect: [{all: {holds: [case-9]}}, {none: {rule: period_mismatch}}]

- story: Someone else is signed in on the same server, and is not held
  config: *email
  evidence:
    - {days_ago: [2, 1], id: u1, host: dev-3, os: linux, serial: SRV0001, record: {user.email: rin@example.com}, sweep: {period_days: 1825}}
    - {days_ago: [1, 0], id: u2, host: dev-3, os: linux, serial: SRV0001, record: {user.email: tam@example.com}, sweep: {period_days: 1825}}
  expect: [{some: {user_id: u2, holds: []}}]

- story: A held Mac lends its directory and id to a devcontainer, whose image has a machine id and the fleet's period
  config: *owner
  inventory: *listed
  evidence:
    - {days_ago: [3, 2, 1, 0.1], host: mac-7, serial: C02AAA111, machine: 6F1D2C3B-0000-5000-8000-00000000000A, sweep: {period_days: 1825}}
    - {days_ago: [0.5], host: 3f9a61c07b2e, os: linux, machine: aaaa0000aaaa0000aaaa0000aaaa0001, sweep: {transcripts_deleted: 300}}
  expect: [{some: {rule: early_deletion}}]

- story: A colleague's laptop came from the same image, and so has the same id, and is not held
  config: *owner
  inventory: *listed
  evidence:
    - {days_ago: [2, 1], host: mac-7, serial: C02AAA111, sweep: {period_days: 1825}}
    - {days_ago: [1.5, 0], host: mac-8, serial: C02BBB222, sweep: {transcripts_deleted: 9}}
  expect: [{some: {host: mac-8, holds: [], status: passing}}]

- story: A machine that is being rebuilt has a waiver, is put under a hold, and deletes
  config: {<<: *email, waivers: [{match: {host.name: mac-7}, owner: it-ops, reason: being rebuilt, expires: 2099-01-01}]}
  evidence: [{days_ago: [0], host: mac-7, record: {user.email: rin@example.com}, sweep: {transcripts_deleted: 40}}]
  expect: [{all: {status: failing}}]

- story: One event bears a name that the hold excepts
  config: {policy: {period_days: 14}, holds: [{name: case-9, match: {user.email: rin@example.com}, except: {host.name: "loaner-*"}, min_period_days: 1825}]}
  evidence:
    - {days_ago: [5], host: mac-7, serial: C02AAA111, record: {user.email: rin@example.com}, sweep: {period_days: 1825}}
    - {days_ago: [4], host: loaner-1, serial: C02AAA111, record: {user.email: rin@example.com}, use: true}
    - {days_ago: [3, 0], host: mac-7, serial: C02AAA111, record: {user.email: rin@example.com}, sweep: {transcripts_deleted: 100}}
  expect: [{all: {holds: [case-9], rule: early_deletion}}]

- story: Text was lost on a hold's second day, two months ago, and the proof is asked for with no range
  config: *email
  evidence:
    - {days_ago: [59], host: mac-7, record: {user.email: rin@example.com}, sweep: {transcripts_deleted: 40}}
    - {days_ago: [57, 40, 28, 14, 7, 0], host: mac-7, record: {user.email: rin@example.com}, sweep: {period_days: 1825}}
  expect: [{report: [], flags: [--hold, case-9], answer: lost, exit: 1}]
