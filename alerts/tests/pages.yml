# The alerts for a fault across a group, and for machines under a hold.
rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
  - name: a profile that trips two rules on 15% of the machines in use is one alert
    interval: 1m
    input_series:
      - {series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="passing"}', values: 100x9 86x9 85x20}
      - {series: 'sweepwatch_installations{instance="b", source="server", group="lab", status="passing"}', values: 100x9 86x9 85x20}
      - {series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="failing"}', values: 0x9 14x9 15x20}
      - {series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="idle"}', values: 50x40}
      - {series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="unverified"}', values: 70x40}
      - {series: 'sweepwatch_unverified_installations{instance="a", source="server", group="lab", reason="never_seen"}', values: 70x40}
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="default_period", severity="warning"}'
        values: 0x9 14x9 15x20
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="default_period", severity="warning"}'
        values: 0x9 14x9 15x20
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="not_managed", reason="no_period", severity="warning"}'
        values: 0x9 14x9 15x20
    alert_rule_test:
      - {alertname: SweepwatchWidespreadFault, eval_time: 24m, exp_alerts: []}
      - alertname: SweepwatchWidespreadFault
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, cause: period, group: lab}
            exp_annotations:
              summary: One fault has hit a large share of a group.
              description: 15 machine(s) in group lab have the same fault. Look for a change of profile or release.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchWidespreadFault
              machines_url: http://127.0.0.1:9478/?status=failing&group=lab

  - name: few machines, different faults, and what a holiday brings are not widespread
    interval: 1m
    input_series:
      - {series: 'sweepwatch_installations{source="server", group="small", status="failing"}', values: 4x20}
      - {series: 'sweepwatch_findings{source="server", group="small", rule="sweep_silent", severity="critical"}', values: 4x20}
      - {series: 'sweepwatch_installations{source="server", group="lab", status="failing"}', values: 100x20}
      - {series: 'sweepwatch_findings{source="server", group="lab", rule="sweep_skipped", reason="other", severity="critical"}', values: 10x20}
      - {series: 'sweepwatch_findings{source="server", group="lab", rule="sweep_skipped", reason="settings_unknowable", severity="critical"}', values: 10x20}
      - {series: 'sweepwatch_findings{source="server", group="lab", rule="expired_files", reason="overdue", severity="warning"}', values: 80x20}
      - {series: 'sweepwatch_findings{source="server", group="lab", rule="scan_incomplete", reason="stale", severity="warning"}', values: 80x20}
      - {series: 'sweepwatch_findings{source="server", group="lab", rule="old_text", reason="history", severity="warning"}', values: 80x20}
    alert_rule_test:
      - {alertname: SweepwatchWidespreadFault, eval_time: 20m, exp_alerts: []}

  - name: both severities of one fault add up, and an outage resolves neither alert
    interval: 1m
    input_series:
      - {series: 'up{job="sweepwatch"}', values: 1x9 0x120}
      - {series: 'sweepwatch_installations{source="server", group="lab", status="failing"}', values: 20x9 stale}
      - {series: 'sweepwatch_findings{source="server", group="lab", rule="sweep_skipped", reason="other", severity="critical"}', values: 3x9 stale}
      - {series: 'sweepwatch_findings{source="server", group="lab", rule="sweep_skipped", reason="other", severity="warning"}', values: 2x9 stale}
      - {series: 'sweepwatch_hold_findings{source="server", rule="sweep_errors", severity="warning"}', values: 1x9 stale}
    promql_expr_test:
      - eval_time: 2h
        expr: sum by (alertname, cause) (ALERTS{alertname=~"Sweepwatch(WidespreadFault|HoldFinding)", alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="SweepwatchWidespreadFault", cause="widespread"}', value: 1}
          - {labels: '{alertname="SweepwatchHoldFinding", cause="hold"}', value: 1}

  - name: with scans alone, laptops that are closed for the night still count in the share
    interval: 1m
    input_series:
      - {series: 'sweepwatch_scan_timestamp_seconds{job="node", instance="closed", source="scan"}', values: 0x9 stale}
      - {series: 'sweepwatch_installations{job="node", instance="closed", source="scan", group="lab", status="passing"}', values: 95x9 stale}
      - {series: 'sweepwatch_scan_timestamp_seconds{job="node", instance="open", source="scan"}', values: 0x30}
      - {series: 'sweepwatch_installations{job="node", instance="open", source="scan", group="lab", status="failing"}', values: 5x30}
      - {series: 'sweepwatch_findings{job="node", instance="open", source="scan", group="lab", rule="default_period", severity="warning"}', values: 5x30}
    alert_rule_test:
      - {alertname: SweepwatchWidespreadFault, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - eval_time: 30m
        expr: sum(sweepwatch:installations:in_use)
        exp_samples:
          - {labels: '{}', value: 100}

  - name: HoldFinding
    interval: 1m
    input_series:
      - {series: 'sweepwatch_hold_findings{instance="a", source="server", rule="early_deletion", severity="critical"}', values: 0x9 2x15}
      - {series: 'sweepwatch_hold_findings{instance="b", source="server", rule="early_deletion", severity="critical"}', values: 0x9 2x15}
      - {series: 'sweepwatch_hold_findings{instance="a", source="server", rule="sweep_errors", severity="info"}', values: 1x25}
    alert_rule_test:
      - {alertname: SweepwatchHoldFinding, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchHoldFinding
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, cause: hold, rule: early_deletion}
            exp_annotations:
              summary: Machines under a legal hold have a finding.
              description: 2 held machine(s) have the finding early_deletion. Only a reader of holds can see which.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchHoldFinding
              machines_url: http://127.0.0.1:9478/?rule=early_deletion

  - name: a held machine loses contact
    interval: 1m
    input_series:
      - {series: 'sweepwatch_hold_findings{instance="a", source="server", rule="lost_contact", severity="warning"}', values: 1x9}
    alert_rule_test:
      - alertname: SweepwatchHoldFinding
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, cause: hold, rule: lost_contact}
            exp_annotations:
              summary: Machines under a legal hold have a finding.
              description: 1 held machine(s) have the finding lost_contact. Only a reader of holds can see which.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchHoldFinding
              machines_url: http://127.0.0.1:9478/?reason=lost_contact
