# An example for sweepwatch's alerts. It is valid as it stands, but tells nobody until the receivers are filled in.
route:
  receiver: tickets
  # A bad settings push trips several rules in several groups. They share a cause, and so one notification.
  group_by: [cause]
  group_wait: 5m
  group_interval: 1h
  repeat_interval: 3d
  routes:
    - matchers: ['alertname="SweepwatchWatchdog"']
      receiver: heartbeat
      group_wait: 0s
      group_interval: 1m
      repeat_interval: 4m
    # Three things wake someone. All else is a ticket, even when it is critical.
    # 1. Text that must be kept is being lost, under a hold or not.
    - matchers: ['severity="critical"', 'rule=~"early_deletion|lost_transcripts|lost_history|at_risk"']
      receiver: pager
      group_wait: 1m
      group_interval: 10m
    # 2. One fault has hit a large share of a group.
    - matchers: ['alertname="SweepwatchWidespreadFault"']
      receiver: pager
      group_wait: 1m
      group_interval: 10m
    # 3. sweepwatch is blind.
    - matchers: ['severity="critical"', 'cause="server"']
      receiver: pager
      group_wait: 1m
      group_interval: 10m

# An alert is muted only by one that explains it. No finding mutes another rule's, which may be about other machines.
inhibit_rules:
  - source_matchers: ['alertname="SweepwatchDown"']
    target_matchers: ['alertname!="SweepwatchDown"', 'cause="server"']
  - source_matchers: ['alertname="SweepwatchStoreDown"']
    target_matchers: ['alertname=~"Sweepwatch(EvaluationStalled|JudgeBehind|StoreErrors|ReplicaUnhealthy)"']
  - source_matchers: ['alertname=~"Sweepwatch(Down|StoreDown)"']
    target_matchers: ['alertname=~"Sweepwatch(NoTelemetry|NoSweeps)"']
  - source_matchers: ['alertname="SweepwatchNoTelemetry"']
    target_matchers: ['alertname="SweepwatchLostContact"']
  - source_matchers: ['alertname="SweepwatchSweepSkipped"']
    target_matchers: ['alertname="SweepwatchSweepSometimesSkipped"']
    equal: [group, reason]
  - source_matchers: ['alertname="SweepwatchEarlyDeletion"']
    target_matchers: ['alertname="SweepwatchDeletionSpike"']
    equal: [group]

receivers:
  - name: pager  # critical alerts: wakes someone
    # pagerduty_configs:
    #   - routing_key_file: /etc/alertmanager/pagerduty.key
  - name: tickets  # warnings: read in working hours
    # slack_configs:
    #   - api_url_file: /etc/alertmanager/slack.url
    #     send_resolved: true
    #     text: "{{ range .Alerts }}{{ .Annotations.description }} {{ .Annotations.runbook_url }}\n{{ end }}"
  - name: heartbeat  # a dead man's switch, every 5 minutes
    # webhook_configs:
    #   - url: https://heartbeat.example/ping
    #     send_resolved: false
