# Histories in the format of fleets.yaml, in which no hold exists.

- story: One team may keep its conversations for longer, and its sweeps delete what has expired
  config: {policy: {period_days: 14}, groups: [{name: sales, match: {team: sales}, policy: {period_days: 30}}]}
  evidence:
    - {days_ago: [3, 2, 1, 0], id: u1, host: mac-1, with: {team: sales}, sweep: {period_days: 30, transcripts_deleted: 21}}
    - {days_ago: [3, 2, 1, 0], id: u2, host: mac-2, sweep: {transcripts_deleted: 4}}
  expect: [{report: [3, 0], answer: null, exit: 0, all: {outcome: verified}}]

- story: The policy gives only a minimum
  config: {policy: {period_days: {min: 7}}}
  evidence: [{days_ago: [2, 1, 0], host: mac-1, sweep: {transcripts_deleted: 5}}]
  expect: [{report: [2, 0], answer: null, all: {outcome: verified}}]

- story: A waiver for one rule does not excuse a machine that has gone quiet
  config: {policy: {period_days: 14}, waivers: [{match: {host.name: lab-7}, rule: sweep_errors, owner: it-ops, reason: disk, expires: 2099-01-01}]}
  evidence: [{days_ago: [31, 30], host: lab-7, sweep: {error_count: 2}}]
  expect: [{report: [20, 0], flags: [--strict], exit: 1, all: {outcome: lost_contact}}]
