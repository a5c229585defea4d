# What must not notify, or only once. A step is 4 minutes, so a day is 360.
# Where a query counts the steps in which an alert fired, a full count shows that it never resolved.
rule_files: [../rules.yml]
evaluation_interval: 4m
tests:
  - name: two days' outage, and a start without gauges, is one page and resolves no finding
    interval: 4m
    input_series:
      - {series: 'up{job="sweepwatch", instance="a"}', values: 1x29 0x719 1x60}
      - {series: 'sweepwatch_build_info{job="sweepwatch", instance="a"}', values: 1x29 stale _x719 1x60}
      - series: 'sweepwatch_last_evaluation_timestamp_seconds{job="sweepwatch", instance="a"}'
        values: 1+240x29 stale _x719 0 180240+240x59
      - series: 'sweepwatch_installations{job="sweepwatch", instance="a", source="server", group="lab", status="passing"}'
        values: 5x29 stale _x720 5x59
      - series: 'sweepwatch_findings{job="sweepwatch", instance="a", source="server", group="lab", rule="sweep_silent", severity="critical"}'
        values: 3x29 stale _x720 3x29 0x29
      - {series: 'sweepwatch_scan_timestamp_seconds{job="node", instance="laptop", source="scan"}', values: 0+240x810}
      - series: 'sweepwatch_findings{job="node", instance="laptop", source="scan", group="lab", rule="sweep_skipped", reason="other", severity="critical"}'
        values: 1x810
    promql_expr_test:
      - eval_time: 54h
        expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing", severity!="none"}[3d]))
        exp_samples:
          - {labels: '{alertname="SweepwatchDown"}', value: 718}
          - {labels: '{alertname="SweepwatchSweepSilent"}', value: 779}
      - eval_time: 54h
        expr: count by (alertname) (ALERTS{alertstate="firing", severity!="none"})
        exp_samples: []

  - name: fixing a machine that went from warning to critical leaves no alert behind
    interval: 4m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="sweep_skipped", reason="other", severity="warning"}'
        values: 1x29 0x60
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="sweep_skipped", reason="other", severity="critical"}'
        values: 0x29 1x29 0x30
      - {series: 'sweepwatch_build_info{instance="a"}', values: 1x90}
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="passing"}'
        values: 1x90
      - {series: 'sweepwatch_last_evaluation_timestamp_seconds{instance="a"}', values: 1+240x90}
    promql_expr_test:
      - eval_time: 1h
        expr: count by (alertname) (ALERTS{alertstate="firing", severity!="none"})
        exp_samples:
          - {labels: '{alertname="SweepwatchSweepSometimesSkipped"}', value: 1}
      - eval_time: 3h
        expr: count by (alertname) (ALERTS{alertstate="firing", severity!="none"})
        exp_samples:
          - {labels: '{alertname="SweepwatchSweepSkipped"}', value: 1}
      - eval_time: 4h
        expr: count by (alertname) (ALERTS{alertstate="firing", severity!="none"})
        exp_samples: []

  - name: a replica that is replaced takes its old counts with it
    interval: 4m
    input_series:
      - series: 'sweepwatch_installations{instance="old", source="server", group="lab", status="passing"}'
        values: 5x9 stale
      - series: 'sweepwatch_findings{instance="old", source="server", group="lab", rule="sweep_errors", severity="warning"}'
        values: 4x9 stale
      - series: 'sweepwatch_installations{instance="new", source="server", group="lab", status="passing"}'
        values: _x5 5x14 stale
      - series: 'sweepwatch_findings{instance="new", source="server", group="lab", rule="sweep_errors", severity="warning"}'
        values: _x5 4x4 1x9 stale
    promql_expr_test:
      - eval_time: 2h
        expr: sum(sweepwatch:findings:open)
        exp_samples:
          - {labels: '{}', value: 1}

  - name: with scans alone, laptops add up, keep their findings while closed, and lapse without a page
    interval: 4m
    input_series:
      - series: 'sweepwatch_scan_timestamp_seconds{job="node", instance="a", source="scan"}'
        values: -561600+0x29 stale
      - series: 'sweepwatch_findings{job="node", instance="a", source="scan", group="lab", rule="sweep_skipped", reason="other", severity="critical"}'
        values: 1x29 stale
      - series: 'sweepwatch_scan_timestamp_seconds{job="twice", instance="a", source="scan"}'
        values: -561600+0x29 stale
      - series: 'sweepwatch_findings{job="twice", instance="a", source="scan", group="lab", rule="sweep_skipped", reason="other", severity="critical"}'
        values: 1x29 stale
      - series: 'sweepwatch_scan_timestamp_seconds{job="node", instance="b", source="scan"}'
        values: -561600+0x29 stale _x59 -561000+0x9 stale
      - series: 'sweepwatch_findings{job="node", instance="b", source="scan", group="lab", rule="sweep_skipped", reason="other", severity="critical"}'
        values: 1x29 stale _x59 0x9 stale
    promql_expr_test:
      - eval_time: 1h
        expr: sum(sweepwatch:findings:open)
        exp_samples:
          - {labels: '{}', value: 2}
      - eval_time: 4h
        expr: sum(sweepwatch:findings:open)
        exp_samples:
          - {labels: '{}', value: 2}
      - eval_time: 8h
        expr: sum(sweepwatch:findings:open)
        exp_samples:
          - {labels: '{}', value: 1}
      # The scans were 6.5 days old at the start, so at 12h they have been gone for a week.
      - eval_time: 14h
        expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing", severity="critical"}[1d]))
        exp_samples:
          - {labels: '{alertname="SweepwatchSweepSkipped"}', value: 178}
      - eval_time: 14h
        expr: count by (alertname) (ALERTS{alertstate="firing", severity!="none"})
        exp_samples:
          - {labels: '{alertname="SweepwatchAbsent"}', value: 1}

  - name: links start with the external label, and a group's name stays text in them
    interval: 4m
    external_labels: {sweepwatch_url: 'https://sweepwatch.example'}
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="R&D <east>", rule="default_period", severity="critical"}'
        values: 5000x9
    alert_rule_test:
      - alertname: SweepwatchDefaultPeriod
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, cause: period, group: R&D <east>, rule: default_period}
            exp_annotations:
              summary: Sweeps use Claude Code's default period.
              description: 5000 machine(s) in group R&D <east> found no valid cleanupPeriodDays, and keep 30 days.
              runbook_url: https://sweepwatch.example/runbooks/SweepwatchDefaultPeriod
              machines_url: https://sweepwatch.example/?rule=default_period&reason=&group=R%26D+%3Ceast%3E
