# Adds a stripped copy of Claude Code's telemetry, for sweepwatch, to a Collector that has a receiver named `otlp`:
#
#   otelcol-contrib --config your.yaml --config sweepwatch.yaml
#
# It is tested with release 0.165, and needs three variables:
#
#   SWEEPWATCH_ENDPOINT   https://HOST:4318
#   SWEEPWATCH_TOKEN      an ingest token
#   SWEEPWATCH_COPY       a file that outlives the Collector, and that no other Collector writes
#
# Your own pipelines get every record unchanged. docs/collector.md says what happens while sweepwatch is down.

processors:
  # A record that meets a condition is dropped. The first condition keeps the others from failing on an odd body.
  filter/sweepwatch:
    error_mode: propagate
    log_conditions:
      - not IsString(log.body)
      - not IsMatch(log.body, "^(claude_code[.](retention_sweep|managed_settings_resolved)|sweepwatch[.]scan)$$")

  # Ordinary events show that a machine is in use. Without them, one whose sweep has stopped looks like one on holiday.
  filter/sweepwatch-activity:
    error_mode: propagate
    log_conditions:
      - not IsString(log.body)
      - not IsMatch(log.body, "^claude_code[.][a-z0-9_.]+$$")
      - IsMatch(log.body, "^claude_code[.](retention_sweep|managed_settings_resolved)$$")
    metric_conditions:
      - not IsMatch(metric.name, "^claude_code[.]")

  # Of activity, only who and when.
  transform/sweepwatch-activity:
    error_mode: propagate  # what can't be stripped is not sent
    log_statements:
      - &resource
        context: resource
        statements:
          # The attributes that pass, on the resource and on each record alike. Add those that your groups, holds,
          # waivers and keep_attributes name. The path has no prefix, so that one statement serves every context.
          - &keep_listed >-
            keep_keys(attributes, [
            "team", "kind",
            "user.id", "user.email", "identity.source", "host.name", "host.id", "host.serial", "os.type",
            "service.name", "service.version", "session.id", "ccr.session.id", "event.timestamp"])
      - &scope {context: scope, statements: [*keep_listed]}
      - {context: log, statements: [*keep_listed]}
    metric_statements:
      - *resource
      - *scope
      - {context: datapoint, statements: [*keep_listed]}

  # Evidence also keeps its own fields. They are set aside in the cache while the list applies.
  transform/sweepwatch:
    error_mode: propagate
    log_statements:
      - *resource
      - *scope
      - context: log
        statements:
          - merge_maps(log.cache, log.attributes, "upsert")
          # A scan holds only counts and times.
          - keep_matching_keys(log.cache, "^(scan[.].+|event[.]name)$$") where log.body == "sweepwatch.scan"
          - >-
            keep_keys(log.cache, [
            "event.name", "event.sequence",
            "result", "skip_reason", "period_days", "used_default", "transcripts_deleted", "session_files_deleted",
            "artifacts_deleted", "files_retained_fresh", "files_past_cutoff", "error_count",
            "transcripts_exempted_desktop", "history_entries_pruned",
            "managed_settings.trigger", "managed_settings.sources", "managed_settings.settings",
            "managed_settings.helper.applied", "error.type"])
            where log.body != "sweepwatch.scan"
          - *keep_listed
          - merge_maps(log.attributes, log.cache, "upsert")

  # This shields your pipelines: it logs an exporter's error, and never returns it. Without it, a full queue makes the
  # shared receiver answer 503, and each retry reaches your pipelines again. The exporter's own batching won't do.
  batch/sweepwatch:
    timeout: 200ms  # short, because a Collector that is killed loses what waits here
    send_batch_size: 1000
    send_batch_max_size: 1000

exporters:
  # Claude Code gives up after seconds. From here, an event waits for sweepwatch for as long as the queue has room.
  # The queue is in memory, unless you add sweepwatch-queue.yaml.
  otlp_http/sweepwatch: &exporter
    endpoint: ${env:SWEEPWATCH_ENDPOINT}
    headers:
      Authorization: Bearer ${env:SWEEPWATCH_TOKEN}
    timeout: 30s
    retry_on_failure:
      max_elapsed_time: 0s
    sending_queue:
      sizer: bytes
      queue_size: 67108864  # 64 MiB
      block_on_overflow: false
  # Queues of its own, so that activity, which is most of the traffic, can't crowd out a sweep.
  otlp_http/sweepwatch-activity: *exporter
  # The Collector drops what sweepwatch refuses, as for a wrong token. `sweepwatch import` brings it back from here.
  file/sweepwatch:
    path: ${env:SWEEPWATCH_COPY}
    create_directory: true
    directory_permissions: "0700"  # the copy holds ids and e-mail addresses
    rotation: {max_megabytes: 20, max_backups: 50, max_days: 14}

service:
  pipelines:
    logs/sweepwatch:
      receivers: [otlp]
      processors: [filter/sweepwatch, transform/sweepwatch, batch/sweepwatch]
      exporters: [otlp_http/sweepwatch, file/sweepwatch]
    logs/sweepwatch-activity: &activity
      receivers: [otlp]
      processors: [filter/sweepwatch-activity, transform/sweepwatch-activity, batch/sweepwatch]
      exporters: [otlp_http/sweepwatch-activity]
    metrics/sweepwatch: *activity
