"""Progress, bad rows and the count of what was read, on standard error."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from tagsim.batch import Batch
from tagsim.errors import TagsimError
from tagsim.terminal import printable

DAY = 86_400


class Tally:
    """Counts what a run reads, and reports it."""

    def __init__(self, paths: Sequence[str], author_field: str | None = None) -> None:
        self._author_field = author_field
        self._paths, self._started = paths, time.monotonic()
        self.documents = self.rejected = self.skipped = self.postdated = self.authored = 0
        self.untagged = 0
        self._notes: list[str] = []

    def watch(self, batches: Iterable[tuple[Batch, int]], bar: bool = True) -> Iterator[Batch]:
        """Pass on the batches that hold documents."""
        with ExitStack() as stack:
            advance = self._bar(stack) if bar and sys.stderr.isatty() else None
            for batch, size in batches:
                for rejection in batch.rejections:
                    print(printable(f"{rejection.place}: {rejection.reason}"), file=sys.stderr)
                self.documents += len(batch)
                self.rejected += len(batch.rejections)
                self.skipped += batch.skipped
                self._notes += batch.notes
                bare = (batch.documents.tags.lengths == 0) & ~batch.documents.deleted
                self.untagged += int(bare.sum())
                self.postdated += int((batch.documents.times > time.time() + DAY).sum())
                if batch.documents.authors is not None:
                    self.authored += int((batch.documents.authors > 0).sum())
                if len(batch):
                    yield batch
                if advance:
                    advance(size)
        if self.rejected and not self.documents:
            raise TagsimError(f"No record is a document: {self.rejected:,} rejected.")

    def summarise(self, outcome: str) -> None:
        for note in self._notes:
            click.echo(note, err=True)
        if self._author_field and self.documents and not self.authored:
            click.echo("No document has an author. Check --author-field.", err=True)
        if self.postdated:
            click.echo(f"Times in the future were ignored: {self.postdated:,}.", err=True)
        skipped = f", {self.skipped:,} skipped" if self.skipped else ""
        seconds = time.monotonic() - self._started
        counts = f"{self.documents:,} documents, {self.rejected:,} rejected{skipped}"
        click.echo(f"{counts}; {outcome} in {seconds:.1f} s", err=True)

    def _bar(self, stack: ExitStack) -> Callable[[int], None]:
        from rich.console import Console
        from rich.progress import Progress

        files = [Path(path) for path in self._paths]
        total = sum(f.stat().st_size for f in files) if all(map(Path.is_file, files)) else None
        bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        task = stack.enter_context(bar).add_task("Reading", total=total)
        return lambda size: bar.update(task, advance=size, description=f"{self.documents:,} read")
