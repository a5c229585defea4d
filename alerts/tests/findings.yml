# Each finding's alert: quiet just before it fires, then its labels and text. Two replicas export the same 3 machines.
rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
  - name: SweepSkipped
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="sweep_skipped", reason="settings_unknowable", severity="critical"}'
        values: 0x9 3x15
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="sweep_skipped", reason="settings_unknowable", severity="critical"}'
        values: 0x9 3x15
    alert_rule_test:
      - {alertname: SweepwatchSweepSkipped, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchSweepSkipped
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, cause: skipped, group: lab, rule: sweep_skipped, reason: settings_unknowable}
            exp_annotations:
              summary: Claude Code is skipping its retention sweep.
              description: 3 machine(s) in group lab skip the sweep (settings_unknowable), so old conversations stay.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchSweepSkipped
              machines_url: http://127.0.0.1:9478/?rule=sweep_skipped&reason=settings_unknowable&group=lab

  - name: SweepSometimesSkipped
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="sweep_skipped", reason="user_source_disabled", severity="warning"}'
        values: 0x9 3x15
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="sweep_skipped", reason="user_source_disabled", severity="warning"}'
        values: 0x9 3x15
    alert_rule_test:
      - {alertname: SweepwatchSweepSometimesSkipped, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchSweepSometimesSkipped
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, cause: skipped, group: lab, rule: sweep_skipped, reason: user_source_disabled}
            exp_annotations:
              summary: Claude Code skips some of its retention sweeps.
              description: Up to 3 machine(s) in group lab skipped a sweep (user_source_disabled) in the past 4 days.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchSweepSometimesSkipped
              machines_url: http://127.0.0.1:9478/?rule=sweep_skipped&reason=user_source_disabled&group=lab

  - name: DefaultPeriod
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="default_period", severity="warning"}'
        values: 0x9 3x15
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="default_period", severity="warning"}'
        values: 0x9 3x15
    alert_rule_test:
      - {alertname: SweepwatchDefaultPeriod, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchDefaultPeriod
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, cause: period, group: lab, rule: default_period}
            exp_annotations:
              summary: Sweeps use Claude Code's default period.
              description: 3 machine(s) in group lab found no valid cleanupPeriodDays, and keep 30 days.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchDefaultPeriod
              machines_url: http://127.0.0.1:9478/?rule=default_period&reason=&group=lab

  - name: PeriodMismatch
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="period_mismatch", reason="too_short", severity="critical"}'
        values: 0x9 3x15
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="period_mismatch", reason="too_short", severity="critical"}'
        values: 0x9 3x15
    alert_rule_test:
      - {alertname: SweepwatchPeriodMismatch, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchPeriodMismatch
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, cause: period, group: lab, rule: period_mismatch, reason: too_short}
            exp_annotations:
              summary: Sweeps use a period that the policy does not allow.
              description: 3 machine(s) in group lab sweep with the wrong period (too_short).
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchPeriodMismatch
              machines_url: http://127.0.0.1:9478/?rule=period_mismatch&reason=too_short&group=lab

  - name: EarlyDeletion
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="early_deletion", severity="critical"}'
        values: 0x9 3x15
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="early_deletion", severity="critical"}'
        values: 0x9 3x15
    alert_rule_test:
      - {alertname: SweepwatchEarlyDeletion, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchEarlyDeletion
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, cause: period, group: lab, rule: early_deletion}
            exp_annotations:
              summary: Conversations were deleted before their time.
              description: 3 machine(s) in group lab deleted transcripts too early in the past 7 days.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchEarlyDeletion
              machines_url: http://127.0.0.1:9478/?rule=early_deletion&reason=&group=lab

  - name: NotManaged
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="not_managed", reason="no_period", severity="warning"}'
        values: 0x9 3x15
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="not_managed", reason="no_period", severity="warning"}'
        values: 0x9 3x15
    alert_rule_test:
      - {alertname: SweepwatchNotManaged, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchNotManaged
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, cause: period, group: lab, rule: not_managed, reason: no_period}
            exp_annotations:
              summary: Managed settings do not decide the period.
              description: 3 machine(s) in group lab have no managed period (no_period).
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchNotManaged
              machines_url: http://127.0.0.1:9478/?rule=not_managed&reason=no_period&group=lab

  - name: FilesPastCutoff
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="files_past_cutoff", severity="warning"}'
        values: 0x9 3x25
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="files_past_cutoff", severity="warning"}'
        values: 0x9 3x25
    alert_rule_test:
      - {alertname: SweepwatchFilesPastCutoff, eval_time: 24m, exp_alerts: []}
      - alertname: SweepwatchFilesPastCutoff
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, cause: disk, group: lab, rule: files_past_cutoff}
            exp_annotations:
              summary: Sweeps leave expired files behind.
              description: 3 machine(s) in group lab could not delete all that had expired.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchFilesPastCutoff
              machines_url: http://127.0.0.1:9478/?rule=files_past_cutoff&reason=&group=lab

  - name: SweepErrors
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="sweep_errors", severity="warning"}'
        values: 0x9 3x25
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="sweep_errors", severity="warning"}'
        values: 0x9 3x25
    alert_rule_test:
      - {alertname: SweepwatchSweepErrors, eval_time: 24m, exp_alerts: []}
      - alertname: SweepwatchSweepErrors
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, cause: disk, group: lab, rule: sweep_errors}
            exp_annotations:
              summary: Sweeps meet errors.
              description: 3 machine(s) in group lab met errors in their last sweep, so expired files may remain.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchSweepErrors
              machines_url: http://127.0.0.1:9478/?rule=sweep_errors&reason=&group=lab

  - name: ExpiredFiles
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="expired_files", reason="overdue", severity="warning"}'
        values: 0x9 3x25
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="expired_files", reason="overdue", severity="warning"}'
        values: 0x9 3x25
    alert_rule_test:
      - {alertname: SweepwatchExpiredFiles, eval_time: 24m, exp_alerts: []}
      - alertname: SweepwatchExpiredFiles
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, cause: disk, group: lab, rule: expired_files, reason: overdue}
            exp_annotations:
              summary: Scans find files that should be gone.
              description: 3 machine(s) in group lab still hold expired files (overdue).
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchExpiredFiles
              machines_url: http://127.0.0.1:9478/?rule=expired_files&reason=overdue&group=lab

  - name: UnsweptFiles
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="unswept_files", reason="symlinked_project", severity="warning"}'
        values: 0x9 3x25
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="unswept_files", reason="symlinked_project", severity="warning"}'
        values: 0x9 3x25
    alert_rule_test:
      - {alertname: SweepwatchUnsweptFiles, eval_time: 24m, exp_alerts: []}
      - alertname: SweepwatchUnsweptFiles
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, cause: disk, group: lab, rule: unswept_files, reason: symlinked_project}
            exp_annotations:
              summary: Scans find old conversations that no sweep will reach.
              description: 3 machine(s) in group lab hold conversations that need deleting by hand (symlinked_project).
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchUnsweptFiles
              machines_url: http://127.0.0.1:9478/?rule=unswept_files&reason=symlinked_project&group=lab

  - name: SweepSilent
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="sweep_silent", severity="critical"}'
        values: 0x9 3x40
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="sweep_silent", severity="critical"}'
        values: 0x9 3x40
    alert_rule_test:
      - {alertname: SweepwatchSweepSilent, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchSweepSilent
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, cause: silence, group: lab, rule: sweep_silent}
            exp_annotations:
              summary: Claude Code is in use, but reports no sweep.
              description: 3 machine(s) in group lab were used on several days without a sweep.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchSweepSilent
              machines_url: http://127.0.0.1:9478/?rule=sweep_silent&reason=&group=lab

  - name: TelemetryMissing
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="telemetry_missing", severity="warning"}'
        values: 0x9 3x40
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="telemetry_missing", severity="warning"}'
        values: 0x9 3x40
    alert_rule_test:
      - {alertname: SweepwatchTelemetryMissing, eval_time: 39m, exp_alerts: []}
      - alertname: SweepwatchTelemetryMissing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, cause: silence, group: lab, rule: telemetry_missing}
            exp_annotations:
              summary: Sweeps run, but their events do not arrive.
              description: 3 machine(s) in group lab sweep, as their scans show, but send no event.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchTelemetryMissing
              machines_url: http://127.0.0.1:9478/?rule=telemetry_missing&reason=&group=lab

  - name: ScanIncomplete
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="scan_incomplete", reason="stale", severity="warning"}'
        values: 0x9 3x190
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="scan_incomplete", reason="stale", severity="warning"}'
        values: 0x9 3x190
    alert_rule_test:
      - {alertname: SweepwatchScanIncomplete, eval_time: 189m, exp_alerts: []}
      - alertname: SweepwatchScanIncomplete
        eval_time: 190m
        exp_alerts:
          - exp_labels: {severity: warning, cause: scans, group: lab, rule: scan_incomplete, reason: stale}
            exp_annotations:
              summary: Scans do not cover everything.
              description: 3 machine(s) in group lab have no full, recent scan (stale).
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchScanIncomplete
              machines_url: http://127.0.0.1:9478/?rule=scan_incomplete&reason=stale&group=lab

  - name: rules without an alert of their own, beside one that has
    interval: 1m
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="some_rule", reason="some_reason", severity="warning"}'
        values: 0x9 3x15
      - series: 'sweepwatch_findings{instance="b", source="server", group="lab", rule="some_rule", reason="some_reason", severity="warning"}'
        values: 0x9 3x15
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="sweep_errors_too", severity="critical"}'
        values: 0x9 1x15
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="sweep_errors", severity="warning"}'
        values: 0x9 1x15
    alert_rule_test:
      - {alertname: SweepwatchFinding, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchFinding
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, cause: some_rule, group: lab, rule: some_rule, reason: some_reason}
            exp_annotations:
              summary: Machines do not keep the retention policy.
              description: 3 machine(s) in group lab have the finding some_rule (some_reason).
              runbook_url: http://127.0.0.1:9478/runbooks/some_rule
              machines_url: http://127.0.0.1:9478/?rule=some_rule&reason=some_reason&group=lab
          - exp_labels: {severity: critical, cause: sweep_errors_too, group: lab, rule: sweep_errors_too}
            exp_annotations:
              summary: Machines do not keep the retention policy.
              description: 1 machine(s) in group lab have the finding sweep_errors_too.
              runbook_url: http://127.0.0.1:9478/runbooks/sweep_errors_too
              machines_url: http://127.0.0.1:9478/?rule=sweep_errors_too&reason=&group=lab
