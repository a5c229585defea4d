# The alerts about the server itself: quiet just before each fires, then its labels and text.
rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
  - name: both replicas fail, the second at 10m
    interval: 1m
    input_series:
      - {series: 'up{job="sweepwatch", instance="a"}', values: 1x4 0x30}
      - {series: 'up{job="sweepwatch", instance="b"}', values: 1x9 0x10 1x10}
      - {series: 'sweepwatch_build_info{job="sweepwatch", instance="a"}', values: 1x4 stale}
      - {series: 'sweepwatch_build_info{job="sweepwatch", instance="b"}', values: 1x9 stale _x10 1x10}
    alert_rule_test:
      - {alertname: SweepwatchDown, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, cause: server}
            exp_annotations:
              summary: No sweepwatch server can be scraped.
              description: Sweep events sent now may be lost for good. Check the process, its log and the scrape's token.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchDown
      - {alertname: SweepwatchDown, eval_time: 21m, exp_alerts: []}

  - name: the target vanishes, under any job's name
    interval: 1m
    input_series:
      - {series: 'sweepwatch_build_info{instance="a"}', values: 1x9 stale}
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="passing"}'
        values: 5x9 stale
    alert_rule_test:
      - {alertname: SweepwatchDown, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, cause: server}
            exp_annotations:
              summary: No sweepwatch server can be scraped.
              description: Sweep events sent now may be lost for good. Check the process, its log and the scrape's token.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchDown

  - name: nothing was ever scraped
    interval: 1m
    input_series: []
    alert_rule_test:
      - {alertname: SweepwatchAbsent, eval_time: 29m, exp_alerts: []}
      - alertname: SweepwatchAbsent
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, cause: server}
            exp_annotations:
              summary: Prometheus has no metrics from sweepwatch.
              description: No server is a target and no scan's textfile is exported, so no finding can alert.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchAbsent

  - name: the verdicts stop at 10m
    interval: 1m
    input_series:
      - {series: 'sweepwatch_build_info{instance="a"}', values: 1x40}
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="passing"}'
        values: 5x40
      - {series: 'sweepwatch_last_evaluation_timestamp_seconds{instance="a"}', values: 0+60x10 600x30}
    alert_rule_test:
      - {alertname: SweepwatchEvaluationStalled, eval_time: 24m, exp_alerts: []}
      - alertname: SweepwatchEvaluationStalled
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, cause: server}
            exp_annotations:
              summary: sweepwatch has stopped judging the fleet.
              description: No replica takes work from the queue, so new faults go unseen and fixed ones stay open.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchEvaluationStalled

  - name: the fleet's gauges never appear
    interval: 1m
    input_series:
      - {series: 'sweepwatch_build_info{instance="a"}', values: 1x40}
      - {series: 'sweepwatch_last_evaluation_timestamp_seconds{instance="a"}', values: 0+60x40}
    alert_rule_test:
      - {alertname: SweepwatchEvaluationStalled, eval_time: 9m, exp_alerts: []}
      - alertname: SweepwatchEvaluationStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, cause: server}
            exp_annotations:
              summary: sweepwatch has stopped judging the fleet.
              description: No replica takes work from the queue, so new faults go unseen and fixed ones stay open.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchEvaluationStalled

  - name: one replica of two is down from 10m
    interval: 1m
    input_series:
      - {series: 'up{job="sweepwatch", instance="a"}', values: 1x40}
      - {series: 'sweepwatch_build_info{job="sweepwatch", instance="a"}', values: 1x40}
      - series: 'sweepwatch_installations{job="sweepwatch", instance="a", source="server", group="lab", status="passing"}'
        values: 5x40
      - {series: 'sweepwatch_last_evaluation_timestamp_seconds{job="sweepwatch", instance="a"}', values: 0+60x40}
      - {series: 'up{job="sweepwatch", instance="b"}', values: 1x9 0x30}
      - series: 'sweepwatch_installations{job="sweepwatch", instance="b", source="server", group="lab", status="passing"}'
        values: 5x9 stale
      - {series: 'sweepwatch_last_evaluation_timestamp_seconds{job="sweepwatch", instance="b"}', values: 0+60x9 stale}
    alert_rule_test:
      - {alertname: SweepwatchReplicaUnhealthy, eval_time: 24m, exp_alerts: []}
      - alertname: SweepwatchReplicaUnhealthy
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, cause: server, instance: b}
            exp_annotations:
              summary: One replica of sweepwatch is down or stalled.
              description: b is not judging machines. Another replica is.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchReplicaUnhealthy
      - {alertname: SweepwatchDown, eval_time: 25m, exp_alerts: []}
      - {alertname: SweepwatchEvaluationStalled, eval_time: 25m, exp_alerts: []}

  - name: one replica can't write, and from 10m neither can
    interval: 1m
    input_series:
      - {series: 'sweepwatch_store_up{instance="a"}', values: 0x30}
      - {series: 'sweepwatch_store_up{instance="b"}', values: 1x9 0x20}
    alert_rule_test:
      - {alertname: SweepwatchStoreDown, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchStoreDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, cause: server}
            exp_annotations:
              summary: sweepwatch can't write to its store.
              description: Every replica is turning events away, and Claude Code drops an event after about 8 seconds.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchStoreDown

  - name: errors keep coming on both replicas
    interval: 1m
    input_series:
      - {series: 'sweepwatch_store_errors_total{instance="a"}', values: 0x9 1+1x30}
      - {series: 'sweepwatch_store_errors_total{instance="b"}', values: 0x9 1+1x30}
    alert_rule_test:
      - {alertname: SweepwatchStoreErrors, eval_time: 24m, exp_alerts: []}
      - alertname: SweepwatchStoreErrors
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, cause: server}
            exp_annotations:
              summary: Reads or writes of the store keep failing.
              description: About 20 failed in the past 10 minutes.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchStoreErrors

  - name: one burst of errors is no alert
    interval: 1m
    input_series:
      - {series: 'sweepwatch_store_errors_total{instance="a"}', values: 0x9 50x40}
    alert_rule_test:
      - {alertname: SweepwatchStoreErrors, eval_time: 19m, exp_alerts: []}
      - {alertname: SweepwatchStoreErrors, eval_time: 25m, exp_alerts: []}

  - name: one replica refuses a reload
    interval: 1m
    input_series:
      - {series: 'sweepwatch_config_last_reload_successful{instance="a"}', values: 1x9 0x20}
      - {series: 'sweepwatch_config_last_reload_successful{instance="b"}', values: 1x30}
    alert_rule_test:
      - {alertname: SweepwatchConfigReloadFailed, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchConfigReloadFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, cause: server}
            exp_annotations:
              summary: sweepwatch refused its new configuration.
              description: 1 replica(s) still use the old one, and would not start with the new.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchConfigReloadFailed

  - name: the watchdog needs no series
    interval: 1m
    input_series: []
    alert_rule_test:
      - alertname: SweepwatchWatchdog
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: none, cause: watchdog}
            exp_annotations:
              summary: Always firing, to show that alerts are delivered.
              description: Send it to a service that raises the alarm when it stops arriving.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchWatchdog

  - name: a rolling change reaches one replica in 20 minutes, and another only after 80
    interval: 1m
    input_series:
      - series: 'sweepwatch_config_superseded{instance="a"}'
        values: 0x100
      - series: 'sweepwatch_config_superseded{instance="b"}'
        values: 0x9 1x19 0x70
      - series: 'sweepwatch_config_superseded{instance="c"}'
        values: 0x9 1x79 0x10
    alert_rule_test:
      - {alertname: SweepwatchConfigSuperseded, eval_time: 69m, exp_alerts: []}
      - alertname: SweepwatchConfigSuperseded
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, cause: server}
            exp_annotations:
              summary: Replicas have different configurations.
              description: 1 replica(s) have an older policy, waivers or inventory than another has stored.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchConfigSuperseded
      - {alertname: SweepwatchConfigSuperseded, eval_time: 90m, exp_alerts: []}

  - name: an export is cut off after its heading, and mended
    interval: 1m
    input_series:
      - series: 'sweepwatch_inventory_rows{instance="a"}'
        values: 900x9 0x9 900x5
      - series: 'sweepwatch_inventory_shrunk{instance="a"}'
        values: 0x9 1x9 0x5
      - series: 'sweepwatch_inventory_rows{instance="b"}'
        values: 900x9 0x9 900x5
      - series: 'sweepwatch_inventory_shrunk{instance="b"}'
        values: 0x9 1x9 0x5
    alert_rule_test:
      - {alertname: SweepwatchInventoryShrunk, eval_time: 14m, exp_alerts: []}
      - alertname: SweepwatchInventoryShrunk
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, cause: server}
            exp_annotations:
              summary: The inventory came back short.
              description: It has 0 row(s) left. Machines without one may have left their group, or missed a hold.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchInventoryShrunk
      - {alertname: SweepwatchInventoryShrunk, eval_time: 20m, exp_alerts: []}

  - name: three machines make a rule raise, and a hold hides them from the other gauges
    interval: 1m
    input_series:
      - {series: 'sweepwatch_unjudged_installations{instance="a", source="server"}', values: 0x9 3x20}
      - {series: 'sweepwatch_unjudged_installations{instance="b", source="server"}', values: 0x9 3x20}
    alert_rule_test:
      - {alertname: SweepwatchInternalError, eval_time: 24m, exp_alerts: []}
      - alertname: SweepwatchInternalError
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, cause: server}
            exp_annotations:
              summary: sweepwatch can't judge some machines.
              description: 3 machine(s) raise an error in sweepwatch, so their faults would go unseen.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchInternalError
              machines_url: http://127.0.0.1:9478/?reason=internal_error

  - name: the first webhook fails briefly, and the second for longer
    interval: 1m
    input_series:
      - series: 'sweepwatch_webhook_up{instance="a", webhook="1"}'
        values: 1x4 0x9 1x20
      - series: 'sweepwatch_webhook_up{instance="a", webhook="2"}'
        values: 1x9 0x19 1x5
      - series: 'sweepwatch_webhook_up{instance="b", webhook="2"}'
        values: 1x9 0x19 1x5
    alert_rule_test:
      - {alertname: SweepwatchWebhookFailing, eval_time: 24m, exp_alerts: []}
      - alertname: SweepwatchWebhookFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, cause: server, webhook: "2"}
            exp_annotations:
              summary: sweepwatch can't deliver its notifications.
              description: Webhook 2 of the list under notify keeps failing, so its readers hear of no new finding.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchWebhookFailing
      - {alertname: SweepwatchWebhookFailing, eval_time: 30m, exp_alerts: []}

  - name: a rebuild drains for two hours; after a pause, the queue fills and stays full
    interval: 1m
    input_series:
      - {series: 'sweepwatch_judge_backlog{instance="a"}', values: 3x9 120000-1000x119 3x9 5000x70}
      - {series: 'sweepwatch_judge_backlog{instance="b"}', values: 3x9 120000-1000x119 3x9 5000x70}
    alert_rule_test:
      - {alertname: SweepwatchJudgeBehind, eval_time: 60m, exp_alerts: []}
      - {alertname: SweepwatchJudgeBehind, eval_time: 100m, exp_alerts: []}
      - {alertname: SweepwatchJudgeBehind, eval_time: 203m, exp_alerts: []}
      - alertname: SweepwatchJudgeBehind
        eval_time: 205m
        exp_alerts:
          - exp_labels: {severity: warning, cause: server}
            exp_annotations:
              summary: sweepwatch judges more slowly than evidence arrives.
              description: 5000 machines wait to be judged, no fewer than an hour ago.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchJudgeBehind

  - name: after an upgrade, the first judging pages only once it stops making progress, at 60m
    interval: 1m
    input_series:
      - {series: 'sweepwatch_build_info{instance="a"}', values: 1x90}
      - {series: 'sweepwatch_last_evaluation_timestamp_seconds{instance="a"}', values: 1+60x90}
      - {series: 'sweepwatch_judge_backlog{instance="a"}', values: 900000-10000x60 300000x29}
    promql_expr_test:
      - eval_time: 75m
        expr: count(count_over_time(ALERTS{alertname="SweepwatchEvaluationStalled", alertstate="firing"}[2h]))
        exp_samples: []
      - eval_time: 85m
        expr: count(ALERTS{alertname="SweepwatchEvaluationStalled", alertstate="firing"})
        exp_samples:
          - {labels: '{}', value: 1}
