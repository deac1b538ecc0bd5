"""The status, for Prometheus. It comes from the store, so every worker gives the same figures."""

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.registry import Collector
from pydantic import BaseModel

from pairbandit.service.messages import Estimate, Status

#: Over all time these figures never fall, so they are counters. The others are gauges, since pruning lowers them.
_COUNTERS = ("repeated_rewards", "late_rewards", "unknown_rewards", "learned")


class _Figures(Collector):
    def __init__(self, status: Status, is_windowed: bool) -> None:
        self._counters, self._families = () if is_windowed else _COUNTERS, dict[str, Metric]()
        self._add("pairbandit", status, {})
        for name, figures in status.variants.items():
            self._add("pairbandit_variant", figures, {"variant": name})

    def collect(self) -> Iterator[Metric]:
        return iter(self._families.values())

    def _add(self, prefix: str, figures: BaseModel, labels: Mapping[str, str]) -> None:
        for name, value in figures:
            if isinstance(value, Estimate):
                samples = [({"bound": bound}, getattr(value, bound)) for bound in ("value", "low", "high")]
            else:
                samples = [({}, value)]
            title, meaning = f"{prefix}_{name}", type(figures).model_fields[name].description or ""
            kind, suffix = ("counter", "_total") if name in self._counters else ("gauge", "")
            for more, number in samples:
                if isinstance(number, int | float):
                    family = self._families.setdefault(title, Metric(title, meaning, kind))
                    family.add_sample(title + suffix, {**labels, **more}, number)


def metrics_page(status: Status, is_windowed: bool) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Figures(status, is_windowed))
    return generate_latest(registry)
