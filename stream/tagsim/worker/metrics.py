"""What a worker counts and times as it goes."""

import collections
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import get_args

import numpy as np
import prometheus_client as prometheus
from prometheus_client import Counter, Gauge, Histogram
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector

from tagsim.batch import Batch
from tagsim.outputs import Event
from tagsim.state.store import Commit
from tagsim.story_outputs import StoryEvent
from tagsim_core.arrays import Floats
from tagsim_core.model import Assignments

# The library has no such setting for one registry.
prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


class Confidences(Collector):
    """A histogram that takes a batch at once, which the library's own cannot."""

    BOUNDS = np.arange(1, 11) / 10

    def __init__(self) -> None:
        self._totals = np.zeros(len(self.BOUNDS) + 1)
        """The count up to each bound, and then the sum. It is replaced whole, for other threads."""

    def observe(self, values: Floats) -> None:
        counts = np.searchsorted(np.sort(values), self.BOUNDS, side="right")
        self._totals = self._totals + np.append(counts, values.sum(dtype=float))

    def collect(self) -> Iterator[HistogramMetricFamily]:
        *counts, total = self._totals.tolist()
        buckets = [*zip(map(str, self.BOUNDS), counts, strict=True), ("+Inf", counts[-1])]
        help = "The confidence of assigned documents."
        yield HistogramMetricFamily("tagsim_confidence_ratio", help, buckets, total)


class Metrics:
    """One worker's series and those of its process, in a registry of their own."""

    def __init__(self) -> None:
        self.registry = registry = prometheus.CollectorRegistry(auto_describe=True)
        prometheus.GCCollector(registry)
        prometheus.PlatformCollector(registry)
        prometheus.ProcessCollector(registry=registry)

        def counter(name: str, help: str, **label: Sequence[str]) -> Counter:
            made = Counter(f"tagsim_{name}_total", help, list(label), registry=registry)
            for value in chain(*label.values()):  # So that known series start at zero.
                made.labels(value)
            return made

        def gauge(name: str, help: str) -> Gauge:
            return Gauge(f"tagsim_{name}", help, registry=registry)

        def seconds(name: str, help: str, *labels: str) -> Histogram:
            name = f"tagsim_{name}_seconds"
            return Histogram(name, help, labels, registry=registry, buckets=SECONDS)

        self.documents = counter(
            "documents",
            "Records by their one outcome, once committed.",
            outcome=["assigned", "unassigned", "deleted", "rejected", "skipped"],
        )
        self.similarity = counter("similarity", "The summed similarity of assigned documents.")
        self.confidences = Confidences()
        registry.register(self.confidences)
        self.revisions = counter("revisions", "Documents that a later model moved, once committed.")
        self.learned = counter("learned_documents", "Documents counted, from every worker.")
        self.transactions = counter(
            "transactions", "Commits of batches.", result=["committed", "failed"]
        )
        self.reconnects = counter("reconnects", "Times that a fault made the worker reconnect.")
        self.smoothings = counter(
            "smoothings", "Attempts to make a model.", result=["succeeded", "failed"]
        )
        self.drifts = counter("drifts", "Times that ADWIN found documents fitting worse.")
        self.events = counter("cluster_events", "Cluster updates committed.", event=get_args(Event))
        self.story_events = counter(
            "story_events", "Story updates committed.", event=get_args(StoryEvent)
        )
        self.searches = counter("searches", "Search requests.", result=["answered", "refused"])

        self.lag_records = gauge("lag_records", "Offsets not yet read in this worker's partitions.")
        self.lag_seconds = gauge(
            "lag_seconds", "How far this worker's slowest partition is behind."
        )

        self.latency_seconds = seconds(
            "latency", "From the production of a batch's oldest record to its commit."
        )
        self.smoothing_seconds = seconds("smoothing", "The time that one smoothing takes.")
        stages = seconds("stage", "The time that a batch spends in a stage.", "stage")
        self.decode_seconds, self.assign_seconds, self._commit_seconds = map(
            stages.labels, ["decode", "assign", "commit"]
        )

    @contextmanager
    def committing(self) -> Iterator[None]:
        with self.transactions.labels("failed").count_exceptions(), self._commit_seconds.time():
            yield
        self.transactions.labels("committed").inc()

    def count_outcomes(self, batch: Batch, assignments: Assignments | None, latency: float) -> None:
        self.documents.labels("rejected").inc(len(batch.rejections))
        self.documents.labels("skipped").inc(batch.skipped)
        if assignments:
            assigned = int(np.count_nonzero(assignments.clusters >= 0))
            deleted = int(np.count_nonzero(batch.documents.deleted))
            self.documents.labels("assigned").inc(assigned)
            self.documents.labels("deleted").inc(deleted)
            self.documents.labels("unassigned").inc(len(batch) - assigned - deleted)
            self.similarity.inc(float(assignments.similarities.sum(dtype=float)))
            self.confidences.observe(assignments.confidences[assignments.clusters >= 0])
            self.latency_seconds.observe(max(latency, 0))

    def count_updates(self, commit: Commit) -> None:
        self.revisions.inc(len(commit.revised.ids) if commit.revised else 0)
        for update in commit.updates:
            self.events.labels(update.event).inc()
        for event, count in collections.Counter(one.event for one in commit.story_updates).items():
            self.story_events.labels(event).inc(count)
