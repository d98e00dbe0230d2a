"""The terms in which a source is described. Every path is a JMESPath expression."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fields:
    """Where the parts of a document are: paths in a record, or columns of a table."""

    id: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    hashtags: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    words: str | None = None
    time: str | None = None
    deleted: str | None = None
    label: str | None = None
    author: str | None = None
    deleted_author: str | None = None
    """In a deletion, the author whose documents are all deleted."""
    kept: tuple[str, ...] = ()
    kept_names: tuple[str, ...] = ()
    """What the user called each of `kept`. Without names, the one path gives an object of them."""


@dataclass(frozen=True)
class Flat:
    """Fields that are all plain names, or such names joined by dots."""

    fields: Fields
    barred: tuple[str, ...]
    """A record that has one of these names may mean something else by the fields."""

    @property
    def names(self) -> list[str]:
        """The tags come first."""
        f = self.fields
        single = f.words, f.time, f.deleted, f.label, f.author, f.deleted_author
        names = *f.tags, *f.hashtags, *f.text, *f.id, *f.kept, *filter(None, single)
        return list(dict.fromkeys(names))


@dataclass(frozen=True)
class Shape:
    """One kind of record in a source."""

    when: str | None = None
    """A condition that such a record meets. None matches any record."""
    fields: Fields | None = None
    """None for records that are skipped."""
    body: str | None = None
    """The part that describes the document. Paths look there first, and then in the record."""
    fixed: bool = False
    """Whether the fields stay as they are when options name others."""


@dataclass(frozen=True)
class Preset:
    """A record takes the first shape that fits it, and is rejected if none does."""

    shapes: tuple[Shape, ...]
    records: str | None = None
    """Where a record that is a page keeps its list of records."""
    separator: str | None = None
    needs_id: bool = True
    """Whether a record with neither id nor key is rejected, rather than named by its position."""
    key_first: bool = False
    """Whether the Kafka key outranks the id that the shapes find."""
    body_prefix: str = ""
    """What users may write before a path in the body."""
    omits_unchanged: bool = False
    """Whether an update may hold Debezium's placeholder for a column that did not change."""
    fixed_author: str | None = None
    """The author's field, if the source deletes by author, so that no other may be named."""
    mostly_untagged: bool = False
    recognised_by: str | None = None
    """A condition by which a file's first records show this source, when none is named."""
    tags_summary: str | None = None
    """What a run's summary calls the tags' field, where its path is hard to read."""
