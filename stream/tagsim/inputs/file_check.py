"""What a run tells about its files, and when it refuses them."""

from collections.abc import Sequence

from tagsim.batch import Batch
from tagsim.errors import TagsimError
from tagsim.inputs.formats.pieces import Piece
from tagsim.inputs.options import InputOptions
from tagsim.inputs.validation.mapping_check import (
    MIN_RECORDS,
    MappingCheck,
    listing,
    unseen_message,
)
from tagsim.terminal import printable


class FileCheck:
    """Watches the pieces of a run's files. `add` and `finish` raise `TagsimError`."""

    def __init__(self, inputs: InputOptions) -> None:
        self._inputs = inputs
        self._notes: dict[str, None] = {}
        self._told = 0
        self._unseen = inputs.named_paths
        self._fields_seen: Sequence[str] = ()
        self._complaint: TagsimError | None = None
        self._tags_from = ""
        self._any_fits = self._any_usable = self._any_bad_time = False
        self._documents = self._skipped = 0
        self.start("")

    def start(self, name: str) -> None:
        """A further file begins."""
        self._name, self._evidence = name, MappingCheck(self._inputs)

    @property
    def has_begun(self) -> bool:
        """Whether this file has given a record."""
        return bool(self._evidence.records)

    def add(self, piece: Piece, batch: Batch) -> None:
        reading, documents = piece.reading, batch.documents
        if self._evidence.records < MIN_RECORDS:
            self._judge(piece, batch)
        if reading.fields and not documents.deleted.all():
            self._fields_seen = self._fields_seen or piece.fields()
            self._unseen = [named for named in self._unseen if named in reading.unseen]
        self._any_usable |= bool(len(documents.tags.entries) or documents.deleted.any())
        self._documents += len(batch)
        self._skipped += batch.skipped
        if piece.draft.bad_times and not self._any_bad_time:
            self._any_bad_time = True
            row, reason = min(piece.draft.bad_times.items())
            place = piece.place(piece.draft.origin(row))
            self._note(
                f"Documents with unreadable times have none. The first is {place}: {reason}."
            )

    def _judge(self, piece: Piece, batch: Batch) -> None:
        """A file is judged and described by its first records."""
        evidence, reading = self._evidence, piece.reading
        evidence.add(batch)
        if self._inputs.label_field or not evidence.mapping_looks_wrong(reading.has_tags_field):
            self._any_fits |= bool(evidence.records)
        else:
            self._complaint = evidence.error(self._name, piece.fields())
            if evidence.records >= MIN_RECORDS:
                raise self._complaint
        if (fields := reading.fields) and len(batch):
            self._tags_from = ", ".join([*fields.tags, *fields.hashtags] or fields.text)
            id = "/".join(fields.id) if piece.draft.has_own_ids else "made up"
            time = fields.time if any(piece.draft.times or ()) else "none"
            format = f" ({reading.style.time_format})" if reading.style.time_format else ""
            self._note(f"Fields taken: id: {id}; tags: {self._tags_from}; time: {time}{format}")
            for remark in reading.remarks:
                self._note(remark)

    def finish(self) -> None:
        # A small file that does not fit is an error only if no other file fits.
        if self._complaint and not self._any_fits:
            raise self._complaint
        if self._inputs.label_field:
            return
        seen = f"\n{listing('Fields seen', self._fields_seen)}" if self._fields_seen else ""
        unseen = self._unseen if self._fields_seen else []
        # Only deletions need have that field, and there may be none.
        if any(option != "--deleted-field" for option, _ in unseen):
            raise TagsimError(unseen_message(unseen) + seen)
        if unseen:
            self._note(unseen_message(unseen))
        if self._documents and not self._any_usable:
            where = f" in {printable(self._tags_from)}" if self._tags_from else ""
            raise TagsimError(
                f"None of the {self._documents:,} documents has a tag{where}. "
                f"Name another field with --tags-field, --hashtags-field or --text-field.{seen}"
            )
        if self._skipped and not self._documents:
            raise TagsimError(f"No record is a document: {self._skipped:,} skipped.")

    def _note(self, text: str) -> None:
        self._notes[printable(text)] = None

    def new_notes(self) -> list[str]:
        """The lines for the summary that have not been asked for yet."""
        notes, self._told = list(self._notes)[self._told :], len(self._notes)
        return notes
