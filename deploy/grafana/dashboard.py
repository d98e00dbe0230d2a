"""The dashboard's source. After a change, from the repository's root:

python -m deploy.grafana.dashboard > deploy/grafana/dashboards/tagsim.json
"""

import json
from typing import Any

from grafana_foundation_sdk.builders.dashboard import (
    Dashboard,
    DatasourceVariable,
    QueryVariable,
    Row,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync, VariableRefresh

from deploy.grafana.panels import SOURCE, chart, figure, ranking

WORKER, CLUSTER, STORY = "{{instance}}", "#{{cluster}} {{label}}", "{{label}} (story {{story}})"


def series(name: str, *matchers: str) -> str:
    return f"tagsim_{name}{{" + ", ".join(['job="$job"', *matchers]) + "}"


def stream_wide(name: str, by: str = "") -> str:
    """Only the learner has these, but for a moment after a failover two workers may."""
    return f"max by ({by}) ({series(name)})" if by else f"max({series(name)})"


def rate(name: str, *matchers: str, by: str = "", function: str = "rate") -> str:
    each = f"{function}({series(name, *matchers)}[$__rate_interval])"
    return f"sum by ({by}) ({each})" if by else f"sum({each})"


def quantile(share: float, name: str, by: str = "le") -> str:
    return f"histogram_quantile({share}, {rate(f'{name}_bucket', by=by)})"


def top(name: str, by: str) -> str:
    return f"sort_desc(topk(10, {stream_wide(name, f'{by}, label')}))"


def labelled(name: str, by: str) -> str:
    """A label changes with its tags, which must not break its line in two."""
    labels = f"group by ({by}, label) (topk by ({by}) (1, {series(name)} @ end()))"
    return f"{stream_wide(name, by)} * on ({by}) group_left (label) {labels}"


def outcomes(pattern: str) -> str:
    return rate("documents_total", f'outcome=~"{pattern}"')


def happenings(name: str, *matchers: str, by: str = "") -> str:
    return rate(name, *matchers, by=by, function="increase")


def overview() -> list[Any]:
    return [
        figure("Records", "Committed by all workers.", "suffix:/s", rate("documents_total")),
        figure(
            "Behind by",
            "The lag of the slowest partition.",
            "s",
            f"max({series('lag_seconds')})",
            {None: "green", 10: "orange", 60: "red"},
        ),
        figure(
            "Ready workers",
            "Those that are taking documents.",
            "none",
            f"sum({series('ready')}) or vector(0)",
            {None: "red", 1: "green"},
        ),
        figure(
            "Learners",
            "Exactly one worker should learn.",
            "none",
            f"sum({series('learner')}) or vector(0)",
            {None: "red", 1: "green", 2: "orange"},
        ),
        figure("Documents", "Those that count now.", "short", stream_wide("live_documents")),
        figure("Clusters", "Those that are live.", "none", stream_wide("clusters")),
    ]


def throughput() -> list[Any]:
    failed = 'result="failed"'
    return [
        chart(
            "Records by outcome",
            "Each record has exactly one.",
            "suffix:/s",
            {"{{outcome}}": rate("documents_total", by="outcome")},
            stacked=True,
        ),
        chart(
            "Lag in records",
            "Offsets not yet read in each worker's partitions.",
            "short",
            {WORKER: series("lag_records")},
            stacked=True,
        ),
        chart(
            "Lag in seconds",
            "Each worker's slowest partition.",
            "s",
            {WORKER: series("lag_seconds")},
        ),
        chart(
            "End-to-end latency",
            "From the production of a batch's oldest record to its commit.",
            "s",
            {f"p{p}": quantile(p / 100, "latency_seconds") for p in (50, 99)},
        ),
        chart(
            "A batch's time in each stage, p99",
            "A slow commit points at Kafka, and a slow decode or assign at the CPU.",
            "s",
            {"{{stage}}": quantile(0.99, "stage_seconds", by="le, stage")},
        ),
        chart(
            "Transactions and faults",
            "A failed commit loses nothing: the worker reconnects, and takes the batch again.",
            "suffix:/s",
            {
                "{{result}}": rate("transactions_total", by="result"),
                "reconnects": rate("reconnects_total"),
                "failed smoothings": rate("smoothings_total", failed),
            },
        ),
    ]


def stories() -> list[Any]:
    return [
        ranking(
            "Rising stories",
            "Those that have at least 1.5 times their usual rate.",
            "suffix:×",
            {STORY: f"{top('story_trend', 'story')} >= 1.5"},
        ),
        chart(
            "How they grew",
            "The documents of the rising stories, and after those of the largest.",
            "short",
            {STORY: labelled("story_size", "story")},
        )
        .span(12)
        .height(10),
    ]


def fit() -> list[Any]:
    documents = outcomes("assigned|unassigned")
    return [
        chart(
            "Documents that fit nothing",
            "A growing share means new topics, or tags that are missing or rare.",
            "percentunit",
            {"share": f"{outcomes('unassigned')} / {documents}"},
        ),
        chart(
            "Confidence",
            "Of assigned documents, from 0 to 1. It falls when the topics move.",
            "none",
            {
                "median confidence": quantile(0.5, "confidence_ratio"),
                "least confident tenth": quantile(0.1, "confidence_ratio"),
                "mean similarity": f"{rate('similarity_total')} / {outcomes('assigned')}",
            },
        ).max(1),
        chart(
            "Revisions",
            "Earlier documents that a later model moved. They come in bursts, with a new model.",
            "short",
            {"revisions": happenings("revisions_total")},
        ),
    ]


def topics() -> list[Any]:
    return [
        ranking(
            "Largest clusters",
            "By their documents.",
            "short",
            {CLUSTER: top("cluster_size", "cluster")},
        ),
        ranking(
            "Trending",
            "Clusters that have at least 1.5 times their usual rate.",
            "suffix:×",
            {CLUSTER: f"{top('cluster_trend', 'cluster')} >= 1.5"},
        ),
        chart(
            "The top clusters over time",
            "Documents, faded by the half-life, under each cluster's present label.",
            "short",
            {CLUSTER: labelled("cluster_weight", "cluster")},
            stacked=True,
        )
        .span(24)
        .height(10),
        chart(
            "The largest cluster's share",
            "Of the weight. Near all of it, look for a flood from one source.",
            "percentunit",
            {"share": stream_wide("largest_cluster_ratio")},
        ),
        chart(
            "Live clusters",
            "With --k auto, it varies.",
            "none",
            {"clusters": stream_wide("clusters")},
        ),
        chart(
            "Births, merges, splits and drift",
            "Drift means that documents began to fit worse, which hurries the next model.",
            "short",
            {
                "{{event}}": happenings("cluster_events_total", 'event!="updated"', by="event"),
                "drift": happenings("drifts_total"),
            },
        ),
    ]


def workers() -> list[Any]:
    return [
        chart(
            "Records by worker",
            "Uneven shares come from uneven partitions.",
            "suffix:/s",
            {WORKER: rate("documents_total", by="instance")},
            stacked=True,
        ),
        chart(
            "Who learns",
            "Another takes over when this one dies.",
            "none",
            {WORKER: series("learner")},
            stacked=True,
        ),
        chart(
            "Model age",
            "It grows while no documents arrive. The workers' lines should coincide.",
            "s",
            {WORKER: f"time() - {series('model_timestamp_seconds')}"},
        ),
        chart(
            "CPU",
            "In cores. The learner does the most.",
            "short",
            {WORKER: 'rate(process_cpu_seconds_total{job="$job"}[$__rate_interval])'},
        ),
        chart(
            "Memory", "Resident.", "bytes", {WORKER: 'process_resident_memory_bytes{job="$job"}'}
        ),
        chart(
            "Search requests",
            "Over HTTP and Kafka.",
            "reqps",
            {"{{result}}": rate("searches_total", by="result")},
        ),
    ]


def learning() -> list[Any]:
    return [
        chart(
            "Smoothing time",
            "The time to make one model, in the background.",
            "s",
            {"mean": f"{rate('smoothing_seconds_sum')} / {rate('smoothing_seconds_count')}"},
        ).span_nulls(True),
        chart(
            "Rank and dropped pivots",
            "The length of a tag's vector, and the directions that added nothing.",
            "short",
            {"rank": stream_wide("model_rank"), "dropped": stream_wide("model_dropped_pivots")},
        ),
        chart(
            "Use of the caps",
            "Near a cap, rare tags and pairs and old documents make room.",
            "percentunit",
            {"{{kind}}": f"{stream_wide('held', 'kind')} / {stream_wide('cap', 'kind')}"},
        ),
        chart(
            "Documents newer than the model",
            "It falls with each smoothing.",
            "short",
            {"documents": stream_wide("unsmoothed_documents")},
        ),
        chart(
            "Sampling and journal",
            "A learner past its capacity counts fewer pairs. A full journal calls for a snapshot.",
            "percentunit",
            {
                "pairs counted": stream_wide("pair_sample_ratio"),
                "journal": stream_wide("journal_ratio"),
            },
        ),
        chart(
            "Snapshot age",
            "Snapshots follow the journal's length, so a quiet stream's may be old.",
            "s",
            {"age": f"time() - {stream_wide('snapshot_timestamp_seconds')}"},
        ),
    ]


def dashboard_json() -> str:
    job = QueryVariable("job").datasource(SOURCE).query("label_values(tagsim_ready, job)")
    dashboard = (
        Dashboard("tagsim")
        .uid("tagsim")
        .tags(["tagsim"])
        .time("now-30m", "now")
        .refresh("15s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(job.label("Job").refresh(VariableRefresh.ON_TIME_RANGE_CHANGED))
    )
    for title, panels in {
        "At a glance": overview(),
        "Is it keeping up?": throughput(),
        "What is happening now?": stories(),
        "What are people tagging?": topics(),
        "How well do documents fit?": fit(),
        "Workers": workers(),
        "Learning": learning(),
    }.items():
        dashboard.with_row(Row(title))
        for panel in panels:
            dashboard.with_panel(panel)
    built = dashboard.build()
    for id, panel in enumerate(built.panels or [], 1):
        panel.id_val = id
    return json.dumps(built, cls=JSONEncoder, indent=2, ensure_ascii=False)


if __name__ == "__main__":
    print(dashboard_json())
