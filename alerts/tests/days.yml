# Weekends, holidays and whatever else takes days. A step is an hour.
rule_files: [../rules.yml]
evaluation_interval: 1h
tests:
  - name: a group deletes 8 days' worth at once on day 9; another is back from a week's holiday
    interval: 61m  # so that no sample lies on a range's start, which Prometheus 2 includes and 3 leaves out
    input_series:
      - {series: 'sweepwatch_transcripts_deleted_total{instance="a", group="lab"}', values: 0+15x187 5700+15x5}
      - {series: 'sweepwatch_sweeps_total{instance="a", group="lab"}', values: 0+15x193}
      - {series: 'sweepwatch_transcripts_deleted_total{instance="a", group="away"}', values: 0x187 2880+15x5}
      - {series: 'sweepwatch_sweeps_total{instance="a", group="away"}', values: 0x187 360+15x5}
    alert_rule_test:
      - {alertname: SweepwatchDeletionSpike, eval_time: 8d, exp_alerts: []}
      - alertname: SweepwatchDeletionSpike
        eval_time: 8d1h
        exp_alerts:
          - exp_labels: {severity: warning, cause: period, group: lab}
            exp_annotations:
              summary: Sweeps are deleting far more than usual.
              description: Group lab deleted about 3444 transcripts in a day, more than in the week before.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchDeletionSpike

  - name: a weekend raises nothing, and two weeks' holiday pages nobody
    interval: 1h
    input_series:
      - {series: 'sweepwatch_build_info{instance="a"}', values: 1x360}
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="passing"}'
        values: 500x191 0x168
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="idle"}'
        values: 0x191 500x168
      - series: 'sweepwatch_unverified_installations{instance="a", source="server", group="lab", reason="never_seen"}'
        values: 0x360
      - series: 'sweepwatch_lost_contact_installations{instance="a", source="server", group="lab", reason="not_heard"}'
        values: 0x191 500x168
      - {series: 'sweepwatch_store_up{instance="a"}', values: 1x360}
      - {series: 'sweepwatch_last_evaluation_timestamp_seconds{instance="a"}', values: 1+3600x360}
      - {series: 'sweepwatch_last_event_timestamp_seconds{instance="a"}', values: 0+3600x24 86400x336}
      - series: 'sweepwatch_recently_active_installations{instance="a", source="server", group="lab"}'
        values: 500x47 0x312
      - series: 'sweepwatch_recently_swept_installations{instance="a", source="server", group="lab"}'
        values: 480x46 0x313
      - {series: 'sweepwatch_sweeps_total{instance="a"}', values: 0+20x24 480x336}
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="sweep_silent", severity="info"}'
        values: 0x191 2x168
    promql_expr_test:
      - eval_time: 5d
        expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing", severity!="none"}[6d]))
        exp_samples: []
      - eval_time: 15d
        expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing", severity="critical"}[16d]))
        exp_samples: []
      - eval_time: 15d
        expr: count by (alertname) (ALERTS{alertstate="firing", severity!="none"})
        exp_samples:
          - {labels: '{alertname="SweepwatchNoTelemetry"}', value: 1}
          - {labels: '{alertname="SweepwatchLostContact"}', value: 1}

  # It fires in every step but the first, so it never resolved in between.
  - name: a machine that skips every other workday notifies once, until 4 days after its last skip
    interval: 1h
    input_series:
      - series: 'sweepwatch_findings{instance="a", source="server", group="lab", rule="sweep_skipped", reason="settings_unknowable", severity="warning"}'
        values: 1x23 0x23 1x23 0x71 1x23 0x100
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="passing"}'
        values: 5x268
    promql_expr_test:
      - eval_time: 10d
        expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing", rule="sweep_skipped"}[11d]))
        exp_samples:
          - {labels: '{alertname="SweepwatchSweepSometimesSkipped"}', value: 240}
      - eval_time: 11d1h
        expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing", rule="sweep_skipped"}[30m]))
        exp_samples: []

  - name: 20 of the 200 in lab that ever reported lose their profile for 10 hours, while 9 of 100 in sales are away
    interval: 1h
    input_series:
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="passing"}'
        values: 200x9 180x9 200x30
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="idle"}'
        values: 0x50
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="unverified"}'
        values: 300x9 320x9 300x30
      - series: 'sweepwatch_unverified_installations{instance="a", source="server", group="lab", reason="never_seen"}'
        values: 300x50
      - series: 'sweepwatch_lost_contact_installations{instance="a", source="server", group="lab", reason="not_heard"}'
        values: 0x50
      - series: 'sweepwatch_lost_contact_installations{instance="a", source="server", group="lab", reason="not_reporting"}'
        values: 0x9 20x9 0x30
      - series: 'sweepwatch_installations{instance="b", source="server", group="lab", status="passing"}'
        values: 200x9 180x9 200x30
      - series: 'sweepwatch_installations{instance="b", source="server", group="lab", status="idle"}'
        values: 0x50
      - series: 'sweepwatch_installations{instance="b", source="server", group="lab", status="unverified"}'
        values: 300x9 320x9 300x30
      - series: 'sweepwatch_unverified_installations{instance="b", source="server", group="lab", reason="never_seen"}'
        values: 300x50
      - series: 'sweepwatch_lost_contact_installations{instance="b", source="server", group="lab", reason="not_heard"}'
        values: 0x50
      - series: 'sweepwatch_lost_contact_installations{instance="b", source="server", group="lab", reason="not_reporting"}'
        values: 0x9 20x9 0x30
      - series: 'sweepwatch_installations{instance="a", source="server", group="sales", status="passing"}'
        values: 91x50
      - series: 'sweepwatch_installations{instance="a", source="server", group="sales", status="idle"}'
        values: 9x50
      - series: 'sweepwatch_installations{instance="a", source="server", group="sales", status="unverified"}'
        values: 0x50
      - series: 'sweepwatch_unverified_installations{instance="a", source="server", group="sales", reason="never_seen"}'
        values: 0x50
      - series: 'sweepwatch_lost_contact_installations{instance="a", source="server", group="sales", reason="not_heard"}'
        values: 9x50
      - series: 'sweepwatch_lost_contact_installations{instance="a", source="server", group="sales", reason="not_reporting"}'
        values: 0x50
    alert_rule_test:
      - {alertname: SweepwatchLostContact, eval_time: 10h, exp_alerts: []}
      - alertname: SweepwatchLostContact
        eval_time: 11h
        exp_alerts:
          - exp_labels: {severity: warning, cause: silence, group: lab, reason: not_reporting}
            exp_annotations:
              summary: Machines have lost contact.
              description: 20 machine(s) in group lab have gone quiet (not_reporting). Unless they are away, they may have lost their profile.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchLostContact
              machines_url: http://127.0.0.1:9478/?reason=not_reporting&group=lab
      - {alertname: SweepwatchLostContact, eval_time: 45h, exp_alerts: []}

  - name: one machine of 60 is lost after 21 days, and one of 3 is back from two weeks' holiday
    interval: 1h
    input_series:
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="passing"}'
        values: 60x167 59x362
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="idle"}'
        values: 0x167 1x362
      - series: 'sweepwatch_unverified_installations{instance="a", source="server", group="lab", reason="never_seen"}'
        values: 0x530
      - series: 'sweepwatch_lost_contact_installations{instance="a", source="server", group="lab", reason="not_heard"}'
        values: 0x167 1x362
      - series: 'sweepwatch_lost_installations{instance="a", source="server", group="lab", reason="not_heard"}'
        values: 0x503 1x26
      - series: 'sweepwatch_lost_installations{instance="b", source="server", group="lab", reason="not_heard"}'
        values: 0x503 1x26
      - series: 'sweepwatch_installations{instance="a", source="server", group="legal", status="passing"}'
        values: 3x167 2x167 3x194
      - series: 'sweepwatch_installations{instance="a", source="server", group="legal", status="idle"}'
        values: 0x167 1x167 0x194
      - series: 'sweepwatch_unverified_installations{instance="a", source="server", group="legal", reason="never_seen"}'
        values: 0x530
      - series: 'sweepwatch_lost_contact_installations{instance="a", source="server", group="legal", reason="not_heard"}'
        values: 0x167 1x167 0x194
    promql_expr_test:
      - eval_time: 21d
        expr: count_over_time(ALERTS{alertname="SweepwatchLostContact", alertstate="firing"}[22d])
        exp_samples: []
    alert_rule_test:
      - alertname: SweepwatchLostContact
        eval_time: 21d1h
        exp_alerts:
          - exp_labels: {severity: warning, cause: silence, group: lab, reason: not_heard}
            exp_annotations:
              summary: Machines have lost contact.
              description: 1 machine(s) in group lab have gone quiet (not_heard). Unless they are away, they may have lost their profile.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchLostContact
              machines_url: http://127.0.0.1:9478/?reason=not_heard&group=lab

  - name: the two reasons add up to a tenth, and a share that hovers there notifies once
    interval: 1h
    input_series:
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="passing"}'
        values: 90x9 91x9 90x9
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="idle"}'
        values: 6x9 5x9 6x9
      - series: 'sweepwatch_installations{instance="a", source="server", group="lab", status="unverified"}'
        values: 4x29
      - series: 'sweepwatch_unverified_installations{instance="a", source="server", group="lab", reason="never_seen"}'
        values: 0x29
      - series: 'sweepwatch_lost_contact_installations{instance="a", source="server", group="lab", reason="not_heard"}'
        values: 6x9 5x9 6x9
      - series: 'sweepwatch_lost_contact_installations{instance="a", source="server", group="lab", reason="not_reporting"}'
        values: 4x29
    promql_expr_test:
      - eval_time: 29h
        expr: sum by (reason) (count_over_time(ALERTS{alertname="SweepwatchLostContact", alertstate="firing"}[2d]))
        exp_samples:
          - {labels: '{reason="not_heard"}', value: 29}
          - {labels: '{reason="not_reporting"}', value: 29}

  - name: PruningFailing
    interval: 1h
    input_series:
      - {series: 'sweepwatch_last_prune_success_timestamp_seconds{instance="a"}', values: 0x80}
      - {series: 'sweepwatch_last_prune_success_timestamp_seconds{instance="b"}', values: 0x80}
    alert_rule_test:
      - {alertname: SweepwatchPruningFailing, eval_time: 74h, exp_alerts: []}
      - alertname: SweepwatchPruningFailing
        eval_time: 75h
        exp_alerts:
          - exp_labels: {severity: warning, cause: server}
            exp_annotations:
              summary: sweepwatch can't prune its old evidence.
              description: No daily pruning has wholly succeeded for 3 days, so some evidence may outlive storage.keep_days.
              runbook_url: http://127.0.0.1:9478/runbooks/SweepwatchPruningFailing
