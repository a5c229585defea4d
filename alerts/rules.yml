# Prometheus 2.42 or later. docs/alerts.md explains the rules, and alerts/tests/ tests them.
# Links start with the external label sweepwatch_url: the address of sweepwatch's pages, without a final slash.
groups:
  # One group, so that each alert sees what was recorded in the same pass.
  - name: sweepwatch
    rules:
      # While there is a server, even one that is down, textfiles are left out: it may know the same machines.
      - record: sweepwatch:server:expected
        expr: |
          group(up{job="sweepwatch"} or sweepwatch_build_info
            or present_over_time(sweepwatch_installations{source="server", status="passing"}[1d]))
      # A store that was just migrated has no fleet gauges until its queue has drained.
      - record: sweepwatch:replica:judging
        expr: |
          time() - sweepwatch_last_evaluation_timestamp_seconds < 300
          and on (job, instance) (sweepwatch_installations{source="server"} or delta(sweepwatch_judge_backlog[10m]) < 0)
      # The next seven read their own last result, to keep it while its source is away. Otherwise a restart
      # of the server, or a laptop closed for the night, would resolve an alert and then fire it again.
      - record: sweepwatch:last_event_timestamp_seconds:held
        expr: |
          max(sweepwatch_last_event_timestamp_seconds and sweepwatch_last_evaluation_timestamp_seconds > 0)
          or sweepwatch:last_event_timestamp_seconds:held and sweepwatch:server:expected
      - record: sweepwatch:scan_timestamp_seconds:held
        expr: |
          max without (job) (sweepwatch_scan_timestamp_seconds)
          or sweepwatch:scan_timestamp_seconds:held > time() - 7 * 86400
      - record: sweepwatch:scan_findings:held
        expr: |
          max without (job) (sweepwatch_findings{source="scan", severity!="info"} > 0)
          or sweepwatch:scan_findings:held
            and ignoring (group, rule, reason, severity) sweepwatch:scan_timestamp_seconds:held
            unless ignoring (group, rule, reason, severity, job) sweepwatch_scan_timestamp_seconds
      - record: sweepwatch:findings:open
        expr: |
          max by (group, rule, reason, severity) (sweepwatch_findings{source="server", severity!="info"} > 0)
          or sweepwatch:findings:open
            and on () sweepwatch:server:expected unless on () sweepwatch_installations{source="server"}
          or sum by (group, rule, reason, severity) (sweepwatch:scan_findings:held)
            unless on () sweepwatch:server:expected
      - record: sweepwatch:hold_findings:open
        expr: |
          max by (rule, severity) (sweepwatch_hold_findings{severity!="info"} > 0)
          or sweepwatch:hold_findings:open
            and on () sweepwatch:server:expected unless on () sweepwatch_installations{source="server"}
      - record: sweepwatch:scan_installations:held
        expr: |
          max without (job) (sum without (status) (sweepwatch_installations{source="scan", status!="idle"}) > 0)
          or sweepwatch:scan_installations:held
            and ignoring (group) sweepwatch:scan_timestamp_seconds:held
            unless ignoring (group, job) sweepwatch_scan_timestamp_seconds
      # Idle and never-seen machines can raise no alert, so a share leaves them out.
      - record: sweepwatch:installations:in_use
        expr: |
          sum by (group) (max by (group, status) (sweepwatch_installations{source="server", status!="idle"}))
            - (max by (group) (sweepwatch_unverified_installations{source="server", reason="never_seen"})
              or 0 * group by (group) (sweepwatch_installations{source="server"}))
          or sweepwatch:installations:in_use
            and on () sweepwatch:server:expected unless on () sweepwatch_installations{source="server"}
          or sum by (group) (sweepwatch:scan_installations:held) unless on () sweepwatch:server:expected
      # The machines with each fault that at least 5, and 15% of their group, have.
      # Time alone brings the faults that are left out, so a holiday would look like a bad push.
      - record: sweepwatch:findings:widespread
        expr: |
          sum by (group, rule, reason) (sweepwatch:findings:open{rule!="old_text", reason!~"overdue|stale"})
          >= on (group) group_left () clamp_min(sweepwatch:installations:in_use * 15 / 100, 5)

      # Findings. Each alert counts a group's machines, and takes its severity from the finding.
      # The server counts no finding while it waits for the sweep of a session under way, so no `for` has to.
      - alert: SweepwatchSweepSkipped
        expr: sweepwatch:findings:open{rule="sweep_skipped", severity="critical"}
        for: 5m
        labels: {cause: skipped}
        annotations:
          summary: Claude Code is skipping its retention sweep.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} skip the sweep ({{ $labels.reason }}), so old conversations stay."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchSweepSkipped'
          machines_url: &machines '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/?rule={{ $labels.rule }}&reason={{ $labels.reason }}&group={{ $labels.group | urlquery }}'
      # Held between turns, unless it has just become the alert above: that one's resolving is the good news.
      - alert: SweepwatchSweepSometimesSkipped
        expr: |
          max_over_time(sweepwatch:findings:open{rule="sweep_skipped", severity="warning"}[4d])
            unless ignoring (severity)
            max_over_time(sweepwatch:findings:open{rule="sweep_skipped", severity="critical"}[4d])
          or sweepwatch:findings:open{rule="sweep_skipped", severity="warning"}
        for: 5m
        labels: {cause: skipped}
        annotations:
          summary: Claude Code skips some of its retention sweeps.
          description: Up to {{ $value }} machine(s) in group {{ $labels.group }} skipped a sweep ({{ $labels.reason }}) in the past 4 days.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchSweepSometimesSkipped'
          machines_url: *machines
      - alert: SweepwatchDefaultPeriod
        expr: sweepwatch:findings:open{rule="default_period"}
        for: 5m
        labels: {cause: period}
        annotations:
          summary: Sweeps use Claude Code's default period.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} found no valid cleanupPeriodDays, and keep 30 days."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchDefaultPeriod'
          machines_url: *machines
      - alert: SweepwatchPeriodMismatch
        expr: sweepwatch:findings:open{rule="period_mismatch"}
        for: 5m
        labels: {cause: period}
        annotations:
          summary: Sweeps use a period that the policy does not allow.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} sweep with the wrong period ({{ $labels.reason }})."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchPeriodMismatch'
          machines_url: *machines
      - alert: SweepwatchEarlyDeletion
        expr: sweepwatch:findings:open{rule="early_deletion"}
        for: 5m
        labels: {cause: period}
        annotations:
          summary: Conversations were deleted before their time.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} deleted transcripts too early in the past 7 days."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchEarlyDeletion'
          machines_url: *machines
      - alert: SweepwatchNotManaged
        expr: sweepwatch:findings:open{rule="not_managed"}
        for: 5m
        labels: {cause: period}
        annotations:
          summary: Managed settings do not decide the period.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} have no managed period ({{ $labels.reason }})."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchNotManaged'
          machines_url: *machines
      - alert: SweepwatchFilesPastCutoff
        expr: sweepwatch:findings:open{rule="files_past_cutoff"}
        for: 15m
        labels: {cause: disk}
        annotations:
          summary: Sweeps leave expired files behind.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} could not delete all that had expired."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchFilesPastCutoff'
          machines_url: *machines
      - alert: SweepwatchSweepErrors
        expr: sweepwatch:findings:open{rule="sweep_errors"}
        for: 15m
        labels: {cause: disk}
        annotations:
          summary: Sweeps meet errors.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} met errors in their last sweep, so expired files may remain."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchSweepErrors'
          machines_url: *machines
      - alert: SweepwatchExpiredFiles
        expr: sweepwatch:findings:open{rule="expired_files"}
        for: 15m
        labels: {cause: disk}
        annotations:
          summary: Scans find files that should be gone.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} still hold expired files ({{ $labels.reason }})."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchExpiredFiles'
          machines_url: *machines
      - alert: SweepwatchUnsweptFiles
        expr: sweepwatch:findings:open{rule="unswept_files"}
        for: 15m
        labels: {cause: disk}
        annotations:
          summary: Scans find old conversations that no sweep will reach.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} hold conversations that need deleting by hand ({{ $labels.reason }})."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchUnsweptFiles'
          machines_url: *machines
      - alert: SweepwatchSweepSilent
        expr: sweepwatch:findings:open{rule="sweep_silent"}
        for: 5m
        labels: {cause: silence}
        annotations:
          summary: Claude Code is in use, but reports no sweep.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} were used on several days without a sweep."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchSweepSilent'
          machines_url: *machines
      - alert: SweepwatchTelemetryMissing
        expr: sweepwatch:findings:open{rule="telemetry_missing"}
        for: 30m
        labels: {cause: silence}
        annotations:
          summary: Sweeps run, but their events do not arrive.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} sweep, as their scans show, but send no event."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchTelemetryMissing'
          machines_url: *machines
      # A laptop that was off for days can be used before its scanner has run.
      - alert: SweepwatchScanIncomplete
        expr: sweepwatch:findings:open{rule="scan_incomplete"}
        for: 3h
        labels: {cause: scans}
        annotations:
          summary: Scans do not cover everything.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} have no full, recent scan ({{ $labels.reason }})."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchScanIncomplete'
          machines_url: *machines
      # Every rule that has no alert above. The server finds a rule's runbook by its name.
      - alert: SweepwatchFinding
        expr: |
          sweepwatch:findings:open{
            rule!~"sweep_skipped|default_period|period_mismatch|early_deletion|not_managed|files_past_cutoff",
            rule!~"sweep_errors|expired_files|unswept_files|sweep_silent|telemetry_missing|scan_incomplete"}
        for: 5m
        labels: {cause: "{{ $labels.rule }}"}
        annotations:
          summary: Machines do not keep the retention policy.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} have the finding {{ $labels.rule }}{{ with $labels.reason }} ({{ . }}){{ end }}."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/{{ $labels.rule }}'
          machines_url: *machines
      # One alert for a group, however many rules a bad profile trips. A wrong period takes the cause of
      # SweepwatchEarlyDeletion, so that the two share a page.
      - alert: SweepwatchWidespreadFault
        expr: |
          label_replace(
            max by (group) (
              sweepwatch:findings:widespread{rule=~"default_period|period_mismatch|not_managed|early_deletion"}),
            "cause", "period", "", "")
          or on (group) label_replace(max by (group) (sweepwatch:findings:widespread), "cause", "widespread", "", "")
        for: 5m
        keep_firing_for: 1h
        labels: {severity: critical}
        annotations:
          summary: One fault has hit a large share of a group.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} have the same fault. Look for a change of profile or release."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchWidespreadFault'
          machines_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/?status=failing&group={{ $labels.group | urlquery }}'
      # Held machines are in no other metric. This names no machine, group or hold.
      - alert: SweepwatchHoldFinding
        expr: sweepwatch:hold_findings:open
        for: 5m
        labels: {cause: hold}
        annotations:
          summary: Machines under a legal hold have a finding.
          description: "{{ $value }} held machine(s) have the finding {{ $labels.rule }}. Only a reader of holds can see which."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchHoldFinding'
          machines_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/?{{ if eq $labels.rule "lost_contact" }}reason{{ else }}rule{{ end }}={{ $labels.rule }}'

      # The server. Only the loss of every replica pages.
      - alert: SweepwatchDown
        expr: absent(sweepwatch_build_info) and sweepwatch:server:expected
        for: 5m
        labels: {severity: critical, cause: server}
        annotations:
          summary: No sweepwatch server can be scraped.
          description: Sweep events sent now may be lost for good. Check the process, its log and the scrape's token.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchDown'
      - alert: SweepwatchAbsent
        expr: |
          absent(sweepwatch_build_info) unless on () (sweepwatch:server:expected or sweepwatch:scan_timestamp_seconds:held)
        for: 30m
        labels: {severity: warning, cause: server}
        annotations:
          summary: Prometheus has no metrics from sweepwatch.
          description: No server is a target and no scan's textfile is exported, so no finding can alert.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchAbsent'
      - alert: SweepwatchEvaluationStalled
        expr: group(sweepwatch_build_info) unless on () sweepwatch:replica:judging
        for: 10m
        labels: {severity: critical, cause: server}
        annotations:
          summary: sweepwatch has stopped judging the fleet.
          description: No replica takes work from the queue, so new faults go unseen and fixed ones stay open.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchEvaluationStalled'
      # A busy fleet always has a few waiting, and a rebuild has many, but ever fewer.
      - alert: SweepwatchJudgeBehind
        expr: |
          max(sweepwatch_judge_backlog) >= max(sweepwatch_judge_backlog offset 1h)
          and min(min_over_time(sweepwatch_judge_backlog[1h])) > 1000
        for: 5m
        keep_firing_for: 30m
        labels: {severity: warning, cause: server}
        annotations:
          summary: sweepwatch judges more slowly than evidence arrives.
          description: "{{ $value }} machines wait to be judged, no fewer than an hour ago."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchJudgeBehind'
      - alert: SweepwatchReplicaUnhealthy
        expr: |
          group by (instance) ((up{job="sweepwatch"} or sweepwatch_build_info)
            unless on (job, instance) sweepwatch:replica:judging) and on () sweepwatch:replica:judging
        for: 15m
        labels: {severity: warning, cause: server}
        annotations:
          summary: One replica of sweepwatch is down or stalled.
          description: "{{ $labels.instance }} is not judging machines. Another replica is."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchReplicaUnhealthy'
      - alert: SweepwatchStoreDown
        expr: max(sweepwatch_store_up) == 0
        for: 5m
        labels: {severity: critical, cause: server}
        annotations:
          summary: sweepwatch can't write to its store.
          description: Every replica is turning events away, and Claude Code drops an event after about 8 seconds.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchStoreDown'
      - alert: SweepwatchStoreErrors
        expr: sum(increase(sweepwatch_store_errors_total[10m])) > 0
        for: 15m
        labels: {severity: warning, cause: server}
        annotations:
          summary: Reads or writes of the store keep failing.
          description: About {{ $value | printf "%.0f" }} failed in the past 10 minutes.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchStoreErrors'
      - alert: SweepwatchConfigReloadFailed
        expr: count(sweepwatch_config_last_reload_successful == 0)
        for: 5m
        labels: {severity: warning, cause: server}
        annotations:
          summary: sweepwatch refused its new configuration.
          description: "{{ $value }} replica(s) still use the old one, and would not start with the new."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchConfigReloadFailed'
      # A rolling change passes through this state.
      - alert: SweepwatchConfigSuperseded
        expr: count(sweepwatch_config_superseded == 1)
        for: 1h
        labels: {severity: warning, cause: server}
        annotations:
          summary: Replicas have different configurations.
          description: "{{ $value }} replica(s) have an older policy, waivers or inventory than another has stored."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchConfigSuperseded'
      - alert: SweepwatchInventoryShrunk
        expr: max(sweepwatch_inventory_rows and sweepwatch_inventory_shrunk == 1)
        for: 5m
        labels: {severity: warning, cause: server}
        annotations:
          summary: The inventory came back short.
          description: It has {{ $value }} row(s) left. Machines without one may have left their group, or missed a hold.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchInventoryShrunk'
      - alert: SweepwatchInternalError
        expr: max(sweepwatch_unjudged_installations) > 0
        for: 15m
        labels: {severity: warning, cause: server}
        annotations:
          summary: sweepwatch can't judge some machines.
          description: "{{ $value }} machine(s) raise an error in sweepwatch, so their faults would go unseen."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchInternalError'
          machines_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/?reason=internal_error'
      # A new store's time is 0 until its first pruning, a minute after the start.
      - alert: SweepwatchPruningFailing
        expr: time() - max(sweepwatch_last_prune_success_timestamp_seconds) > 3 * 86400
        for: 2h
        labels: {severity: warning, cause: server}
        annotations:
          summary: sweepwatch can't prune its old evidence.
          description: No daily pruning has wholly succeeded for 3 days, so some evidence may outlive storage.keep_days.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchPruningFailing'
      - alert: SweepwatchWebhookFailing
        expr: min by (webhook) (sweepwatch_webhook_up) == 0
        for: 15m
        labels: {severity: warning, cause: server}
        annotations:
          summary: sweepwatch can't deliver its notifications.
          description: Webhook {{ $labels.webhook }} of the list under notify keeps failing, so its readers hear of no new finding.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchWebhookFailing'

      # What arrives. Counters belong to a process, so they add up across replicas.
      - alert: SweepwatchRequestsUnauthenticated
        expr: sum(increase(sweepwatch_requests_refused_total{reason="unauthenticated"}[1h])) > 10
        for: 15m
        labels: {severity: warning, cause: intake}
        annotations:
          summary: Requests have no valid ingest token.
          description: About {{ $value | printf "%.0f" }} requests were refused in the past hour, and their events are lost.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchRequestsUnauthenticated'
      - alert: SweepwatchRequestsRefused
        expr: |
          sum by (reason) (increase(sweepwatch_requests_refused_total{reason!~"unauthenticated|store_error"}[1h])) > 10
        for: 15m
        labels: {severity: warning, cause: intake}
        annotations:
          summary: sweepwatch is refusing requests.
          description: About {{ $value | printf "%.0f" }} were refused in the past hour ({{ $labels.reason }}).
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchRequestsRefused'
      - alert: SweepwatchRecordsRejected
        expr: sum by (reason) (increase(sweepwatch_records_rejected_total[1h])) > 0
        for: 15m
        labels: {severity: warning, cause: intake}
        annotations:
          summary: sweepwatch is rejecting records.
          description: About {{ $value | printf "%.0f" }} were rejected in the past hour ({{ $labels.reason }}).
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchRecordsRejected'
      - alert: SweepwatchRecordsUnattributed
        expr: sum(increase(sweepwatch_records_unattributed_total[1h])) > 10
        for: 15m
        labels: {severity: warning, cause: intake}
        annotations:
          summary: Records arrive without a user.id.
          description: About {{ $value | printf "%.0f" }} were dropped in the past hour, since they name no machine.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchRecordsUnattributed'
      # An office holiday looks the same, so this never pages.
      - alert: SweepwatchNoTelemetry
        expr: time() - sweepwatch:last_event_timestamp_seconds:held > 5 * 86400
        for: 1h
        labels: {severity: warning, cause: silence}
        annotations:
          summary: The whole fleet is quiet.
          description: No event or scan has arrived for 5 days, or ever. Unless everyone is away, none can reach sweepwatch.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchNoTelemetry'
      # Nor does this. One lost machine is enough. So are many that have only gone quiet: 5, and a tenth of those in
      # their group that ever reported. It keeps firing through a restart, and while that share hovers.
      - alert: SweepwatchLostContact
        expr: |
          max by (group, reason) (sweepwatch_lost_contact_installations{source="server"}) > 0
          and on (group)
            sum by (group) (max by (group, reason) (sweepwatch_lost_contact_installations{source="server"}))
            >= clamp_min(
              (sum by (group) (max by (group, status) (sweepwatch_installations{source="server"}))
                - max by (group) (sweepwatch_unverified_installations{source="server", reason="never_seen"})) / 10, 5)
          or max by (group, reason) (sweepwatch_lost_installations{source="server"}) > 0
        for: 1h
        keep_firing_for: 1d
        labels: {severity: warning, cause: silence}
        annotations:
          summary: Machines have lost contact.
          description: "{{ $value }} machine(s) in group {{ $labels.group }} have gone quiet ({{ $labels.reason }}). Unless they are away, they may have lost their profile."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchLostContact'
          machines_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/?reason={{ $labels.reason }}&group={{ $labels.group | urlquery }}'
      # Once it fires, only a sweep ends it. A weekend does not.
      - alert: SweepwatchNoSweeps
        expr: |
          group(sum(max by (group) (sweepwatch_recently_active_installations{source="server"})) >= 10
            or ALERTS{alertname="SweepwatchNoSweeps", alertstate="firing"} and on () sweepwatch:server:expected)
          unless on () sweepwatch_recently_swept_installations{source="server"} > 0
        for: 2h
        labels: {severity: warning, cause: silence}
        annotations:
          summary: The fleet is active, but sends no sweeps.
          description: Ten or more machines were in use in one day, and no sweep has arrived since it began.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchNoSweeps'
      # The offset gives a laptop that has just woken time to scan, and the hold outlasts a night.
      - alert: SweepwatchScanTextfileStale
        expr: |
          count(max without (job) (
            time() - sweepwatch_scan_timestamp_seconds > 3 * 86400 and sweepwatch_scan_timestamp_seconds offset 3h))
        for: 15m
        keep_firing_for: 16h
        labels: {severity: warning, cause: scans}
        annotations:
          summary: Machines export an old scan.
          description: "{{ $value }} running machine(s) have a textfile over 3 days old, so their figures are not current."
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchScanTextfileStale'
      - alert: SweepwatchWatchdog
        expr: vector(1)
        labels: {severity: none, cause: watchdog}
        annotations:
          summary: Always firing, to show that alerts are delivered.
          description: Send it to a service that raises the alarm when it stops arriving.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchWatchdog'

  - name: sweepwatch-deletions
    interval: 5m  # it reads eight days of samples
    rules:
      # The week before must have been a working one: after a holiday, sweeps rightly catch up.
      - alert: SweepwatchDeletionSpike
        expr: |
          sum by (group) (increase(sweepwatch_transcripts_deleted_total[1d])) > 100
            > sum by (group) (increase(sweepwatch_transcripts_deleted_total[7d] offset 1d))
          and sum by (group) (increase(sweepwatch_sweeps_total[7d] offset 1d))
            > 2 * sum by (group) (increase(sweepwatch_sweeps_total[1d]))
        for: 15m
        labels: {severity: warning, cause: period}
        annotations:
          summary: Sweeps are deleting far more than usual.
          description: Group {{ $labels.group }} deleted about {{ $value | printf "%.0f" }} transcripts in a day, more than in the week before.
          runbook_url: '{{ or $externalLabels.sweepwatch_url "http://127.0.0.1:9478" }}/runbooks/SweepwatchDeletionSpike'
