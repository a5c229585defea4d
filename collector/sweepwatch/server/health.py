"""The server's metrics about itself."""

import logging
import time

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, disable_created_metrics

from sweepwatch import __version__
from sweepwatch.receiver.counters import Counters

log = logging.getLogger("sweepwatch")

QUIET_SECONDS = 10


class Health:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self.counters = Counters(registry)
        self.can_write = True
        self.stopping = False
        self.newest_evidence_at = 0.0
        self._logged_at = 0.0

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(name, text, labels, namespace="sweepwatch", registry=registry)

        ProcessCollector(registry=registry)
        gauge("build_info", "Always 1: the release of sweepwatch.", "version").labels(__version__).set(1)
        gauge("store_up", "1 if the last write to the store succeeded.").set_function(lambda: self.can_write)
        gauge(
            "last_event_timestamp_seconds", "The newest event or scan, at this replica or in the store."
        ).set_function(lambda: max(self.counters.last_event_at, self.newest_evidence_at))
        self.evaluated = gauge(
            "last_evaluation_timestamp_seconds", "When this replica's judge last ended a round; 0 before."
        )
        self.evaluation_seconds = gauge("evaluation_duration_seconds", "How long that round took.")
        self.backlog = gauge("judge_backlog", "About how many installations wait to be judged.")
        self.inventory_rows = gauge("inventory_rows", "Rows in the stored inventory.")
        self.inventory_shrunk = gauge(
            "inventory_shrunk", "1 for 7 days after the inventory or one export came back short."
        )
        self.pruned_at = gauge(
            "last_prune_success_timestamp_seconds", "When a pruning last left nothing out for a failure; 0 before."
        )
        self.superseded = gauge("config_superseded", "1 while the store holds another replica's configuration.")
        self.reloaded = gauge("config_last_reload_successful", "0 while a bad file leaves the old settings in force.")
        self.reloaded_at = gauge("config_last_reload_success_timestamp_seconds", "When the configuration was loaded.")
        self._errors = Counter("sweepwatch_store_errors", "Reads and writes that failed.", registry=registry)
        self.read_refused = Counter(
            "sweepwatch_read_requests_refused", "Requests to the read port that got 401 or 403.", registry=registry
        )

    def store_failed(self, error: Exception) -> None:
        """Count a failure. Log it too, unless one was logged in the last few seconds."""
        self._errors.inc()
        if time.monotonic() - self._logged_at > QUIET_SECONDS:
            self._logged_at = time.monotonic()
            log.error("%s", error)

    def scrape_failed(self, why: str) -> None:
        self._errors.inc()
        log.error("/metrics lacks the fleet's gauges: %s", why)

    def wrote(self, error: Exception | None) -> None:
        """Note the outcome of a write: its error, or None."""
        if error:
            self.store_failed(error)
        elif not self.can_write:
            log.info("the store can write again")
        self.can_write = error is None
