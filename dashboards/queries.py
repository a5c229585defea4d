"""PromQL that counts each machine once, however many replicas and textfiles export it."""

from collections.abc import Sequence

# A raw string with the regex format keeps a name's quotes and dots as text. No name with a backtick is offered.
GROUP = "group=~`${group:regex}`"

# The replicas that should be there. With a day's memory, an outage never shows as the few machines with a textfile.
REPLICAS = 'group by (job, instance) (up{job="sweepwatch"} or present_over_time(sweepwatch_build_info[1d]))'


def of_server(name: str, labels: str, *matchers: str) -> str:
    """Every replica exports the whole fleet, so the highest figure counts."""
    return f"max by ({labels}) ({_series(name, 'server', matchers)})"


def of_scans(name: str, labels: str, *matchers: str, combine: str = "sum") -> str:
    """Each textfile exports one machine. They count only without a server, which may know the same machines."""
    return f"({combine} by ({labels}) (max without (job) ({_series(name, 'scan', matchers)})) unless on () {REPLICAS})"


def gauge(name: str, labels: str, *matchers: str, combine: str = "sum") -> str:
    """Return one of the fleet's gauges, by all of its own `labels`."""
    return f"({of_server(name, labels, *matchers)} or {of_scans(name, labels, *matchers, combine=combine)})"


def named(name: str, labels: str, *matchers: str) -> str:
    """Return a gauge whose series each name an installation."""
    return gauge(f"installation_{name}", f"installation, host, group, {labels}".rstrip(", "), *matchers, combine="max")


def _series(name: str, source: str, matchers: Sequence[str]) -> str:
    return f"sweepwatch_{name}{{" + ", ".join((f'source="{source}"', *matchers)) + "}"


def labelled(series: str, label: str, text: str) -> str:
    return f'label_replace({series}, "{label}", "{text}", "", "")'


def first_of(*queries: str) -> str:
    """Return the result of the first query that has one."""
    return "(" + " or on () ".join(queries) + ")"


def coded(series: str, label: str, values: Sequence[str]) -> str:
    """Give each series the position of its label in `values`, from 1, as its value. A panel maps that to a word."""
    codes = (labelled(f"vector({code})", label, value) for code, value in enumerate(values, 1))
    return f"{series} * on ({label}) group_left () ({' or '.join(codes)})"


def with_machine(series: str) -> str:
    """Add the label `machine`: the host name, or the id if there is none."""
    by_id = f'label_replace({series}, "machine", "$1", "installation", "(.+)")'
    return f'label_replace({by_id}, "machine", "$1", "host", "(.+)")'


def rate(counter: str, by: str = "") -> str:
    """Return a counter's rate, summed over replicas, since each counts only what it received."""
    return f"sum by ({by}) (rate(sweepwatch_{counter}_total[$__rate_interval]))"
