"""The metrics that describe a worker's present state, read at each scrape."""

from collections.abc import Iterator, Sequence

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from tagsim.terminal import printable
from tagsim.worker.leader import Leader
from tagsim.worker.loop import Worker
from tagsim_core.queries.rates import RISING
from tagsim_core.queries.stories import Story
from tagsim_core.queries.summary import Cluster, usage

HEAVIEST_CLUSTERS = 15
RISING_CLUSTERS = 5
FIRST_STORIES = 10
LABEL_LENGTH = 100
TREND_HELP = "How many times its usual rate it has. 1 is steady."


def _gauge(name: str, help: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"tagsim_{name}", help, value)


class Gauges(Collector):
    """Only the leader reports on the whole stream, so that sums over workers are right."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def collect(self) -> Iterator[GaugeMetricFamily]:
        role, ready = self._worker.role, self._worker.ready.is_set()
        learns = ready and isinstance(role, Leader)
        yield _gauge("ready", "Whether the worker is taking documents.", ready)
        yield _gauge("learner", "Whether this is the worker that learns.", learns)
        yield _gauge("model_number", "The model in use.", role.model.number if role else 0)
        if role and role.head.model:
            made = role.head.model.time
            yield _gauge("model_timestamp_seconds", "When the model in use was made.", made)
        if learns and isinstance(role, Leader):
            yield from _of_corpus(role)
            yield from _of_clusters(role)
            yield from _of_stories(role)


def _of_corpus(role: Leader) -> Iterator[GaugeMetricFamily]:
    learner, model = role.state.learner, role.model
    yield _gauge("live_documents", "The documents that count now.", role.documents)
    yield _gauge("unsmoothed_documents", "Those newer than the model.", learner.seen - model.seen)
    yield _gauge("model_rank", "The length of a tag's vector.", model.space.rank)
    yield _gauge("model_dropped_pivots", "Pivots that vanished.", model.space.dropped_pivots)
    yield _gauge("pair_sample_ratio", "The share whose pairs are counted.", role.pair_share)
    yield _gauge("journal_ratio", "At 1, the next snapshot is due.", role.state.unsaved)
    saved = role.head.snapshot.time if role.head.snapshot else role.started
    yield _gauge("snapshot_timestamp_seconds", "The last snapshot, or else the start.", saved)

    held = GaugeMetricFamily("tagsim_held", "What is in memory.", labels=["kind"])
    caps = GaugeMetricFamily("tagsim_cap", "The cap on it.", labels=["kind"])
    for kind, (amount, cap) in usage(learner).items():
        held.add_metric([kind], amount)
        caps.add_metric([kind], cap)
    yield from (held, caps)


def _of_clusters(role: Leader) -> Iterator[GaugeMetricFamily]:
    clusters = sorted(role.clusters(), key=lambda cluster: -cluster.weight)
    total = sum(cluster.weight for cluster in clusters)
    largest = clusters[0].weight / total if total else 0
    yield _gauge("clusters", "Live clusters.", len(clusters))
    yield _gauge("largest_cluster_ratio", "The heaviest cluster's share of the weight.", largest)
    rising = [cluster for cluster in clusters[HEAVIEST_CLUSTERS:] if cluster.trend >= RISING]
    rising.sort(key=lambda cluster: -cluster.trend)
    shown = clusters[:HEAVIEST_CLUSTERS] + rising[:RISING_CLUSTERS]
    yield from _labelled(
        "cluster",
        shown,
        size="Documents in each of the heaviest and the fastest rising clusters.",
        weight="The same, faded by the half-life.",
        trend=TREND_HELP,
    )


def _of_stories(role: Leader) -> Iterator[GaugeMetricFamily]:
    stories = role.stories()
    trends = stories.trends[stories.listed]
    yield _gauge("stories", "Open stories that have gathered support.", len(trends))
    yield _gauge("rising_stories", "Those of them that are rising.", (trends >= RISING).sum())
    yield from _labelled(
        "story",
        [stories.story(row) for row in stories.ranked()[:FIRST_STORIES]],
        size="Documents in each of the first stories: the rising ones, and then the largest.",
        trend=TREND_HELP,
    )


def _labelled(
    kind: str, records: Sequence[Cluster | Story], **helps: str
) -> Iterator[GaugeMetricFamily]:
    """A metric for each field in `helps`, with a series for each record."""
    for field, help in helps.items():
        family = GaugeMetricFamily(f"tagsim_{kind}_{field}", help, labels=[kind, "label"])
        for record in records:
            names = [str(getattr(record, kind)), printable(record.label[:LABEL_LENGTH])]
            family.add_metric(names, getattr(record, field))
        yield family
