"""The status, for Prometheus. It comes from the log, so every worker gives the same figures."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from pairbandit.service.messages import Mean, Status

#: These figures never fall, so they are counters. The others are gauges, since pruning the log lowers them.
_COUNTERS = ("repeated_rewards", "late_rewards", "unknown_rewards", "learned")


class _Figures(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        for name, value in self._status:
            title, meaning = f"pairbandit_{name}", Status.model_fields[name].description or ""
            if isinstance(value, Mean):
                family = GaugeMetricFamily(title, meaning, labels=["bound"])
                for bound in ("value", "low", "high"):
                    family.add_metric([bound], getattr(value, bound))
                yield family
            elif isinstance(value, int | float):
                yield (CounterMetricFamily if name in _COUNTERS else GaugeMetricFamily)(title, meaning, value)


def metrics_page(status: Status) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Figures(status))
    return generate_latest(registry)
