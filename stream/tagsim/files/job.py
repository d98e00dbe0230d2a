"""`tagsim cluster` from end to end: the state, the run and the output files."""

import asyncio
import sys
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import click

from tagsim.batch import Batch
from tagsim.files.assignments import Answers, open_assignments
from tagsim.files.output_files import can_be_read_again, is_terminal
from tagsim.files.progress import Tally
from tagsim.files.run import Run
from tagsim.files.table_files import open_text
from tagsim.inputs.options import InputOptions
from tagsim.inputs.validation.renaming import renaming
from tagsim.outputs import Assigned, json_lines
from tagsim.processes import reduce_garbage_collection
from tagsim.state.folder import open_folder
from tagsim.state.recovery import State
from tagsim.state.schema import Head
from tagsim.tables import cluster_columns, print_table
from tagsim_core.learner import Learner
from tagsim_core.options import Options
from tagsim_core.texts import Texts
from tagsim_core.warmup import warm_up

SUMMARY_CLUSTERS = 20


@dataclass(frozen=True)
class ClusterJob:
    """One run of the command. `run` blocks until the input ends, and raises `TagsimError`."""

    files: Sequence[str]
    output: Path
    events: Path | None
    story_events: Path | None
    revisions: Path | None
    state: Path | None
    options: Options
    inputs: InputOptions

    def run(self, source: Iterable[tuple[Batch, int]], *, stream: bool) -> None:
        tally = Tally(self.files, self.inputs.author_field)
        warm_up(stories=bool(self.options.stories))  # While the reader starts.
        reduce_garbage_collection()
        sys.setswitchinterval(0.0005)
        to_terminal = is_terminal(self.output)
        with ExitStack() as stack:
            store = stack.enter_context(open_folder(self.state, write=True)) if self.state else None
            # Not `Runner.run`, whose handling of Ctrl-C would wait for a silent pipe.
            complete = stack.enter_context(asyncio.Runner()).get_loop().run_until_complete
            head = (store and complete(store.head())) or Head(self.options)
            batches = tally.watch(source, bar=not (stream and to_terminal))
            first = list(islice(batches, 1 if stream else None))
            options = self.options
            if not stream:
                remembered = min(head.documents, options.max_documents)
                options = options.covering(remembered + tally.documents)
            state = (
                complete(State.recover(store, head, options)) if store else State(Learner(options))
            )
            state.learner.story_thread = stack.enter_context(ThreadPoolExecutor(1, "stories"))
            if store:
                state.apply_options(renaming(self.inputs.aliases, self.inputs.ignored_tags))

            # Answers that are stored, or whose input is gone, must outlast a later failure.
            live = stream and (bool(self.state) or not can_be_read_again(self.files))
            kept, with_stories = self.inputs.keep_fields, bool(options.stories)
            named = bool(state.learner.curation.names)
            write = stack.enter_context(
                open_assignments(self.output, kept, stories=with_stories, live=live, named=named)
            )
            events = stack.enter_context(open_text(self.events, live=live))
            stories = stack.enter_context(open_text(self.story_events, live=live))

            write_revised, moved = None, list[int]()
            if self.revisions:
                opened = open_assignments(self.revisions, (), stories=False, live=live, named=named)
                write_revised = stack.enter_context(opened)

            def revise(revised: Assigned) -> None:
                moved.append(len(revised.ids))
                if write_revised:
                    write_revised(Answers.of(revised, state.learner, None))

            def answer(assigned: Assigned, fields: Texts | None) -> None:
                write(Answers.of(assigned, state.learner, fields))

            announce = (lambda updates: events(json_lines(updates))) if self.events else None
            tell = (lambda updates: stories(json_lines(updates))) if self.story_events else None
            run = Run(store, state, head, time, answer, announce, tell, revise, sys.stderr.isatty())
            head = complete(run.stream(chain(first, batches)) if stream else run.whole(first))

        if sys.stderr.isatty() and head.clusters:
            largest = head.clusters[:SUMMARY_CLUSTERS]
            print_table(largest, cluster_columns(largest), stderr=True)
        by_time = options.half_life and options.half_life.unit == "seconds"
        if by_time and state.learner.document_time is None:
            click.echo("No document has a time, so none faded. See --time-field.", err=True)
        if moved:
            listed = f"They are in {self.revisions}" if self.revisions else "See --revisions"
            click.echo(
                f"The last model moved {sum(moved):,} earlier documents. {listed}.", err=True
            )
        tally.summarise(f"{len(state.learner.model.ids):,} clusters")
