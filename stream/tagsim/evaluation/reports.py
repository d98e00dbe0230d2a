"""`tagsim evaluate` from files to printed scores."""

import sys
from collections.abc import Sequence

import click
import msgspec
import numpy as np

from tagsim.batch import Batch
from tagsim.errors import TagsimError
from tagsim.evaluation.documents import (
    score_by_hidden_tags,
    score_by_labels,
    surviving_rows,
)
from tagsim.evaluation.results import MEASURES, QueryScore, mean_score, score_answer
from tagsim.files.progress import Tally
from tagsim.files.results import LABEL_FIELDS, read_results
from tagsim.inputs.files import read_files, read_labels
from tagsim.inputs.options import InputOptions
from tagsim.search.clustering import answer
from tagsim.search.records import Settings
from tagsim.tables import print_table, show
from tagsim.terminal import printable
from tagsim_core.options import Options


def report_documents(
    path: str,
    inputs: InputOptions,
    options: Options,
    label_field: str | None,
    *,
    hidden_tags: bool,
    shuffle: bool,
) -> None:
    tally = Tally([path])
    batches = list(tally.watch(((batch, 0) for batch in read_files([path], inputs)), bar=False))
    if not batches or not len(rows := surviving_rows((whole := Batch.joined(batches)).documents)):
        raise TagsimError("There are no documents to evaluate.")
    if shuffle:
        rows = np.random.default_rng(options.seed).permutation(rows)
    documents = whole.documents.take(rows)
    labels = [] if hidden_tags else _labels(path, inputs, label_field)
    labels = [labels[row] for row in rows] if labels else []
    if any(labels):
        scores = score_by_labels(documents, labels, options)
        basis = f"{len(labels) - labels.count(None):,} scored by {label_field or 'label'}"
    elif label_field:
        raise TagsimError(f"No document has a label in {label_field}: check --label-field.")
    else:
        scores = score_by_hidden_tags(documents, options)
        basis = "scored by hidden tags"
    if sys.stdout.isatty():
        emitted, final = scores
        names = list(final)[1:]
        by_measure = [{"measure": n, "emitted": emitted[n], "final": final[n]} for n in names]
        print_table(by_measure, ("measure", "emitted", "final"))
    else:
        show(scores, ())
    tally.summarise(printable(basis))


def _labels(path: str, inputs: InputOptions, label_field: str | None) -> list[str | None]:
    try:
        return read_labels([path], inputs, label_field or "label")
    except TagsimError:
        if label_field:
            raise
        return []  # A table need not have a column that nobody asked for.


def report_results(
    path: str,
    query: str,
    encoding: str,
    settings: Settings,
    label_field: str | None,
    encoder: str | None,
) -> None:
    fields = (label_field,) if label_field else LABEL_FIELDS
    lists = read_results([path], query, encoding, fields)
    scores = [
        score
        for asked, found in lists.items()
        if (score := score_answer(answer(found.results, asked, settings, encoder), found))
    ]
    if not scores:
        raise TagsimError(f"No result has a label in {' or '.join(fields)}: check --label-field.")
    mean = mean_score(scores)
    if sys.stdout.isatty():
        _print_scores(scores, mean)
    else:
        show([*scores, mean], ())
    click.echo(
        f"Queries with labels: {len(scores):,} of {len(lists):,}. Means: F {mean.f:.3f}, "
        f"strict F {mean.strict_f:.3f}, ARI {mean.ari:.3f}, {mean.clusters:.1f} clusters.",
        err=True,
    )


def _print_scores(scores: Sequence[QueryScore], mean: QueryScore) -> None:
    for score in scores:
        click.secho(printable(score.query or "(no query)"), bold=True)
        clusters = [
            {name: "-" if value is None else value for name, value in cluster.items()}
            for cluster in msgspec.to_builtins(score.per_cluster)
        ]
        print_table(clusters, ("size", "judged", "class", "precision", "recall", "f", "label"))
        click.echo()
    print_table([*scores, msgspec.structs.replace(mean, query="mean")], ("query", *MEASURES))
