# Histories in the format of fleets.yaml, about machines that are not laptops.

- story: A workspace keeps its home, gets a new pod name each working day, and always sweeps
  evidence: [{days_ago: [25, 24, 23, 22, 21, 18, 17, 16, 15, 14, 11, 10, 9, 8, 7, 4, 3, 2, 1, 0], host: "{new}", os: linux, sweep: {}}]
  expect: [{none: {reason: not_heard}}, {none: {status: failing}}]

- story: That workspace has been used on five days since it last swept
  evidence:
    - {days_ago: [25, 24, 23, 22, 21, 18, 17, 16, 15, 14, 11, 10, 9, 8, 7], host: "{new}", os: linux, sweep: {}}
    - {days_ago: [4, 3, 2, 1, 0], host: "{new}", os: linux, use: true}
  expect: [{some: {rule: sweep_silent}}]

- story: Server-managed settings also reach cloud sessions, each with a new id and no name
  evidence:
    - {days_ago: [0], id: laptop, host: mac-1, sweep: {}}
    - {days_ago: [8], id: cloud-1, os: linux, record: {ccr.session.id: cse_1, user.email: rin@example.com}, sweep: {}}
    - {days_ago: [9], id: cloud-2, os: linux, record: {ccr.session.id: cse_2, user.email: rin@example.com}, sweep: {}}
  expect: [{none: {reason: not_heard}}]

- story: Behind the gateway, each morning's start is anonymous until the sign-in, and the sweep has the person's id
  evidence:
    - {days_ago: [4.01, 3.01, 2.01, 1.01, 0.01], id: anonymous, host: mac-1, machine: 6F1D2C3B-0000-5000-8000-00000000000A, use: true}
    - {days_ago: [4, 3, 2, 1, 0], id: 00u1rin, host: mac-1, machine: 6F1D2C3B-0000-5000-8000-00000000000A, with: {identity.source: gateway-oidc}, sweep: {}}
  expect: [{none: {status: failing}}]

- story: The MDM gives its check-ins in seconds since 1970, and saw a quiet laptop yesterday
  inventory: "Device Name,Serial Number,Last Contact\nmac-1,C02AAA111,{1s}\n"
  evidence: [{days_ago: [11], host: mac-1, sweep: {}}]
  expect: [{all: {reason: not_reporting}}]
