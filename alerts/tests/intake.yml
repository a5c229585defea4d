# The alerts about what arrives: quiet just before each fires, then its labels and text.
rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
  - name: each replica refuses too few to alert, but together they do
    interval: 1m
    input_series:
      - series: 'sweepwatch_requests_refused_total{instance="a", transport="http", reason="unauthenticated"}'
        values: 0x69 8x30
      - series: 'sweepwatch_requests_refused_total{instance="b", transport="http", reason="unauthenticated"}'
        values: 0x69 8x30
    alert_rule_test:
      - {alertname: SweepwatchRequestsUnauthenticated, eval_time: 84m, exp_alerts: []}
      - alertname: SweepwatchRequestsUnauthenticated
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: warning, cause: intake}
            exp_annotations:
              summary: Requests have no valid ingest token.
              description: About 16 requests were refused in the past hour, and their events are lost.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchRequestsUnauthenticated
      - {alertname: SweepwatchRequestsRefused, eval_time: 85m, exp_alerts: []}

  - name: a collector's batches are too large; a failing store has its own alert
    interval: 1m
    input_series:
      - series: 'sweepwatch_requests_refused_total{instance="a", transport="http", reason="too_large"}'
        values: 0x69 40x30
      - series: 'sweepwatch_requests_refused_total{instance="a", transport="http", reason="store_error"}'
        values: 0x69 40x30
      - series: 'sweepwatch_requests_refused_total{instance="a", transport="http", reason="not_found"}'
        values: 0x69 2x30
    alert_rule_test:
      - {alertname: SweepwatchRequestsRefused, eval_time: 84m, exp_alerts: []}
      - alertname: SweepwatchRequestsRefused
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: warning, cause: intake, reason: too_large}
            exp_annotations:
              summary: sweepwatch is refusing requests.
              description: About 40 were refused in the past hour (too_large).
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchRequestsRefused

  - name: records are rejected, and a restart resets the counter
    interval: 1m
    input_series:
      - {series: 'sweepwatch_records_rejected_total{instance="a", reason="invalid"}', values: 0x69 4x4 0 3x30}
    alert_rule_test:
      - {alertname: SweepwatchRecordsRejected, eval_time: 84m, exp_alerts: []}
      - alertname: SweepwatchRecordsRejected
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: warning, cause: intake, reason: invalid}
            exp_annotations:
              summary: sweepwatch is rejecting records.
              description: About 7 were rejected in the past hour (invalid).
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchRecordsRejected

  - name: a collector strips the id
    interval: 1m
    input_series:
      - {series: 'sweepwatch_records_unattributed_total{instance="a"}', values: 0x69 30x30}
      - {series: 'sweepwatch_records_unattributed_total{instance="b"}', values: 0x69 30x30}
    alert_rule_test:
      - {alertname: SweepwatchRecordsUnattributed, eval_time: 84m, exp_alerts: []}
      - alertname: SweepwatchRecordsUnattributed
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: warning, cause: intake}
            exp_annotations:
              summary: Records arrive without a user.id.
              description: About 60 were dropped in the past hour, since they name no machine.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchRecordsUnattributed

  - name: ten are active and none sweeps; a quiet spell does not end it, and a sweep does
    interval: 1m
    input_series:
      - {series: 'sweepwatch_build_info{instance="a"}', values: 1x300}
      - series: 'sweepwatch_recently_active_installations{instance="a", source="server", group="lab"}'
        values: 6x199 0x100
      - series: 'sweepwatch_recently_active_installations{instance="a", source="server", group="hq"}'
        values: 4x199 0x100
      - series: 'sweepwatch_recently_swept_installations{instance="a", source="server", group="lab"}'
        values: 1x9 0x269 1x20
      - {series: 'sweepwatch_recently_swept_installations{instance="a", source="server", group="hq"}', values: 0x300}
    alert_rule_test:
      - {alertname: SweepwatchNoSweeps, eval_time: 129m, exp_alerts: []}
      - alertname: SweepwatchNoSweeps
        eval_time: 130m
        exp_alerts:
          - exp_labels: {severity: warning, cause: silence}
            exp_annotations:
              summary: The fleet is active, but sends no sweeps.
              description: Ten or more machines were in use in one day, and no sweep has arrived since it began.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchNoSweeps
      - alertname: SweepwatchNoSweeps
        eval_time: 279m
        exp_alerts:
          - exp_labels: {severity: warning, cause: silence}
            exp_annotations:
              summary: The fleet is active, but sends no sweeps.
              description: Ten or more machines were in use in one day, and no sweep has arrived since it began.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchNoSweeps
      - {alertname: SweepwatchNoSweeps, eval_time: 280m, exp_alerts: []}

  - name: six long sessions over a weekend, seen by two replicas, are not an active fleet
    interval: 1m
    input_series:
      - series: 'sweepwatch_recently_active_installations{instance="a", source="server", group="lab"}'
        values: 6x200
      - series: 'sweepwatch_recently_active_installations{instance="b", source="server", group="lab"}'
        values: 6x200
      - {series: 'sweepwatch_recently_swept_installations{instance="a", source="server", group="lab"}', values: 0x200}
      - {series: 'sweepwatch_recently_swept_installations{instance="b", source="server", group="lab"}', values: 0x200}
    alert_rule_test:
      - {alertname: SweepwatchNoSweeps, eval_time: 200m, exp_alerts: []}

  - name: the last event was 5 days before the start, and a restart at 70m changes nothing
    interval: 1m
    input_series:
      - {series: 'sweepwatch_build_info{instance="a"}', values: 1x69 stale 1x20}
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="passing"}'
        values: 5x69 stale _x1 5x19
      - {series: 'sweepwatch_last_event_timestamp_seconds{instance="a"}', values: -432000+0x69 stale 0 -432000+0x19}
      - {series: 'sweepwatch_last_evaluation_timestamp_seconds{instance="a"}', values: 1+60x69 stale 0 4320+60x19}
    alert_rule_test:
      - {alertname: SweepwatchNoTelemetry, eval_time: 60m, exp_alerts: []}
      - alertname: SweepwatchNoTelemetry
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, cause: silence}
            exp_annotations:
              summary: The whole fleet is quiet.
              description: No event or scan has arrived for 5 days, or ever. Unless everyone is away, none can reach sweepwatch.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchNoTelemetry
      - alertname: SweepwatchNoTelemetry
        eval_time: 73m
        exp_alerts:
          - exp_labels: {severity: warning, cause: silence}
            exp_annotations:
              summary: The whole fleet is quiet.
              description: No event or scan has arrived for 5 days, or ever. Unless everyone is away, none can reach sweepwatch.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchNoTelemetry

  - name: one scanner stopped 3 days ago; another laptop wakes after days, and scans within the hour
    interval: 1m
    input_series:
      - series: 'sweepwatch_scan_timestamp_seconds{job="node", instance="stopped", source="scan"}'
        values: -259200+0x200
      - series: 'sweepwatch_scan_timestamp_seconds{job="twice", instance="stopped", source="scan"}'
        values: -259200+0x200
      - series: 'sweepwatch_scan_timestamp_seconds{job="node", instance="woken", source="scan"}'
        values: _x150 -400000+0x49 12000
    alert_rule_test:
      - {alertname: SweepwatchScanTextfileStale, eval_time: 194m, exp_alerts: []}
      - alertname: SweepwatchScanTextfileStale
        eval_time: 195m
        exp_alerts:
          - exp_labels: {severity: warning, cause: scans}
            exp_annotations:
              summary: Machines export an old scan.
              description: 1 running machine(s) have a textfile over 3 days old, so their figures are not current.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchScanTextfileStale
