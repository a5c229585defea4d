"""What can be wrong with sweepwatch itself, worst first. Every headline starts from here."""

from dashboards.links import HEALTH, runbook
from dashboards.panels import BAD, WARN, State
from dashboards.queries import REPLICAS

TARGETS = f"(up and on (job, instance) {REPLICAS})"  # a pod that was replaced is not missed
JUDGING = (
    "(time() - sweepwatch_last_evaluation_timestamp_seconds < 300"
    ' and on (job, instance) sweepwatch_installations{source="server"})'
)

# In these, no figure can be trusted. A server that is down serves no runbook.
BLIND = (
    State(
        "sweepwatch is down, so nothing is known of the machines",
        BAD,
        f"{REPLICAS} unless on () sweepwatch_build_info",
        HEALTH,
    ),
    State(
        "sweepwatch can't write to its store, so the figures are out of date",
        BAD,
        "max(sweepwatch_store_up) == 0",
        runbook("SweepwatchStoreDown"),
    ),
    State(
        "sweepwatch has stalled, so the figures are out of date",
        BAD,
        f"sweepwatch_build_info unless on () {JUDGING}",
        runbook("SweepwatchEvaluationStalled"),
    ),
)


def _trouble(words: str, alert: str, when: str) -> State:
    return State(words, WARN, when, runbook(f"Sweepwatch{alert}"))


def _in_the_past_hour(counter: str) -> str:
    return f"sum(increase(sweepwatch_{counter}_total[1h]))"


# In these, a fault could go unseen or untold. The thresholds are those of the alerts.
TROUBLES = (
    _trouble(
        "A replica of sweepwatch is down or stalled",
        "ReplicaUnhealthy",
        f"{TARGETS} unless on (job, instance) ({JUDGING} and on (job, instance) sweepwatch_store_up == 1)",
    ),
    _trouble(
        "sweepwatch refuses requests for their token",
        "RequestsUnauthenticated",
        'sum(increase(sweepwatch_requests_refused_total{reason="unauthenticated"}[1h])) > 10',
    ),
    _trouble("sweepwatch refuses requests", "RequestsRefused", f"{_in_the_past_hour('requests_refused')} > 10"),
    _trouble("sweepwatch rejects records", "RecordsRejected", f"{_in_the_past_hour('records_rejected')} > 0"),
    _trouble(
        "Records arrive without a user.id", "RecordsUnattributed", f"{_in_the_past_hour('records_unattributed')} > 10"
    ),
    _trouble(
        "Nothing has arrived for 5 days",
        "NoTelemetry",
        "time() - (max(sweepwatch_last_event_timestamp_seconds) > 0) > 5 * 86400",
    ),
    _trouble("sweepwatch can't judge some machines", "InternalError", "sweepwatch_unjudged_installations > 0"),
    _trouble("Over 1,000 machines wait to be judged", "JudgeBehind", "sweepwatch_judge_backlog > 1000"),
    _trouble("The inventory came back short", "InventoryShrunk", "sweepwatch_inventory_shrunk == 1"),
    _trouble(
        "sweepwatch refused its new configuration",
        "ConfigReloadFailed",
        "sweepwatch_config_last_reload_successful == 0",
    ),
    _trouble("Replicas have different configurations", "ConfigSuperseded", "sweepwatch_config_superseded == 1"),
    _trouble("A webhook fails", "WebhookFailing", "sweepwatch_webhook_up == 0"),
    _trouble("Reads or writes of the store fail", "StoreErrors", "increase(sweepwatch_store_errors_total[10m]) > 0"),
    _trouble(
        "sweepwatch can't prune its old evidence",
        "PruningFailing",
        "time() - (max(sweepwatch_last_prune_success_timestamp_seconds) > 0) > 3 * 86400",
    ),
)
