"""Finding documents in decoded records, by a source's shapes and the user's paths."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from operator import not_

from tagsim.inputs.draft import Draft
from tagsim.inputs.mapping.ids import key_id
from tagsim.inputs.mapping.paths import Column, compile_path, has_path, last_name, truths
from tagsim.inputs.mapping.presets import PLAIN, PLAIN_FIELDS, SENT, SENT_FIELDS, SOURCES
from tagsim.inputs.mapping.shapes import Fields, Flat, Shape
from tagsim.inputs.mapping.unchanged import handle_unchanged
from tagsim.inputs.options import InputOptions
from tagsim.inputs.reasons import unexpected

# With a schema, a record may be Kafka Connect's envelope.
SENT_FLAT = Flat(SENT_FIELDS, barred=("schema",))

_path = cache(compile_path)
_SEARCHED = 50
"""The records of a block in which a field that has no values is looked for."""


def named_fields(inputs: InputOptions, defaults: Fields, prefix: str = "") -> Fields:
    """`defaults`, with the fields that the options name in their place."""

    def paths(named: tuple[str, ...], default: tuple[str, ...] = ()) -> tuple[str, ...]:
        return tuple(path.removeprefix(prefix) for path in named) or default

    return Fields(
        id=paths(inputs.id_field, defaults.id),
        tags=paths(inputs.tags_field, defaults.tags),
        hashtags=paths(inputs.hashtags_field, () if inputs.tags_field else defaults.hashtags),
        text=paths(inputs.text_field),
        time=(inputs.time_field or defaults.time) if inputs.reads_times else None,
        deleted=inputs.deleted_field or defaults.deleted,
        label=inputs.label_field,
        author=(inputs.author_field or "").removeprefix(prefix) or defaults.author,
        kept=paths(inputs.keep_fields),
        kept_names=inputs.keep_fields,
    )


def _after_plain(usual: Fields) -> Fields:
    """Paths that try the plain names first, which the first records may just have lacked."""

    def path(plain: str, other: str | None) -> str:
        return plain if other in (plain, None) else f"{plain} || {other}"

    return Fields(
        id=(path("id", usual.id[0]),),
        tags=(path("tags", usual.tags[0]), *usual.tags[1:]),
        time=path("time", usual.time),
        deleted=path("deleted", usual.deleted),
    )


def _flat(fields: Fields, usual: Fields) -> Flat | None:
    """Records that have a plain name in place of a `usual` one are barred. See `_after_plain`."""
    if fields == PLAIN_FIELDS:
        return SENT_FLAT
    own = set(Flat(usual, ()).names)
    barred = (*SENT_FLAT.barred, "tagsim", *set(Flat(PLAIN_FIELDS, ()).names).difference(own))
    flat = Flat(fields, barred)
    paths = [name.split(".") for name in flat.names]
    is_flat = all(path[0] not in barred and all(map(str.isidentifier, path)) for path in paths)
    return flat if is_flat else None


class Mapping:
    """Makes drafts of decoded records. Only a malformed path raises, and it does so at once."""

    def __init__(self, inputs: InputOptions, usual: Fields | None = None) -> None:
        """`usual` names the fields that stand in for those of a plain record."""
        self._inputs = inputs
        plain = replace(PLAIN, shapes=(Shape(fields=_after_plain(usual)),)) if usual else PLAIN
        self._source = source = SOURCES[inputs.source] if inputs.source else plain
        self.unseen = inputs.named_paths
        """The field options that no document so far has a field for."""
        self.fields: Fields | None = None
        """The usual fields, or those of the first shape that gave documents."""
        self._usual = usual and named_fields(inputs, usual)
        self.records = inputs.records_field or source.records
        self._shapes = [self._with_options(shape) for shape in source.shapes]
        usual = usual or PLAIN_FIELDS
        self._flat_fields = named_fields(inputs, usual)
        is_plain = source is plain and not self.records
        self.flat = _flat(self._flat_fields, usual) if is_plain else None
        """How to read most records without decoding them whole, if that can be done."""
        self._shapes.insert(0, SENT)
        self._id_names = [last_name(path) for path in inputs.id_field]
        # A mistyped path is reported now, not when a record first needs it.
        self.draft([])
        for shape in self._shapes:
            self._shaped(shape, [])

    def note_flat(self, names: Collection[str]) -> None:
        """Some documents that were read as `flat` had fields of these names."""
        self.fields = self.fields or self._flat_fields
        self.unseen = [(option, path) for option, path in self.unseen if path not in names]

    def _with_options(self, shape: Shape) -> Shape:
        if shape.fixed or not shape.fields:
            return shape
        fields = named_fields(self._inputs, shape.fields, self._source.body_prefix)
        return replace(shape, fields=fields)

    def draft(self, records: Column) -> Draft:
        """A record that is a `ValueError` is rejected for that reason."""
        origins, skips = None, set[int]()
        if self.records:
            records, origins, skips = self._unpaged(records)
        draft = Draft(len(records), origins=origins, skips=skips)
        rows = [row for row, record in enumerate(records) if type(record) is dict]
        if len(rows) < len(records):
            for row in set(range(len(records))).difference(rows, skips):
                draft.faults[row] = str(unexpected("an object", records[row]))
            records = [records[row] for row in rows]
        for shape in self._shapes:
            if not shape.when:
                draft.put(rows, self._shaped(shape, records))
                return draft
            if any(fits := truths(_path(shape.when)(records))):
                fitting = self._shaped(shape, list(compress(records, fits)))
                draft.put(list(compress(rows, fits)), fitting)
                others = list(map(not_, fits))
                rows, records = list(compress(rows, others)), list(compress(records, others))
        fault = f"--source {self._inputs.source} does not know this kind of record"
        draft.faults |= dict.fromkeys(rows, fault)
        return draft

    def _unpaged(self, records: Column) -> tuple[Column, list[int], set[int]]:
        """The records within the records, the origin of each, and the rows of empty pages."""
        assert self.records
        inner: Column = []
        origins: list[int] = []
        empty = set()
        sent = _path(str(SENT.when))(records)
        pages = _path(self.records)(
            [None if own else r for r, own in zip(records, sent, strict=True)]
        )
        for origin, page in enumerate(pages):
            if type(page) is not list:
                page = [page if isinstance(page, dict | ValueError) else records[origin]]
            elif not page:
                empty.add(len(inner))
                page = [None]
            inner += page
            origins += [origin] * len(page)
        return inner, origins, empty

    def _shaped(self, shape: Shape, records: Column) -> Draft:
        if not shape.fields:
            return Draft(len(records), skips=set(range(len(records))))
        bodies = _path(shape.body)(records) if shape.body else None

        @cache
        def column(path: str) -> Column:
            if bodies is None:
                return _path(path)(records)
            found = _path(path)(bodies)
            if None not in found:
                return found
            return [b if a is None else a for a, b in zip(found, _path(path)(records), strict=True)]

        draft = Draft.of(len(records), shape.fields, lambda path: list(column(path)))
        if records and not shape.fixed:
            self.fields = self.fields or self._usual or shape.fields
            samples = records[:_SEARCHED], (bodies or [])[:_SEARCHED]

            def is_seen(path: str) -> bool:
                has = partial(has_path, path := path.removeprefix(self._source.body_prefix))
                return any(values := column(path)) or any(any(map(has, s, values)) for s in samples)

            self.unseen = [(option, path) for option, path in self.unseen if not is_seen(path)]
        for row, body in enumerate(bodies or ()):
            if type(body) is not dict:
                draft.faults[row] = str(unexpected(f"an object at {shape.body}", body))
        if self._source.omits_unchanged and not shape.fixed:

            def has_field(row: int, name: str) -> bool:
                body = bodies[row] if bodies else None
                return name in records[row] or (type(body) is dict and name in body)

            handle_unchanged(draft, shape.fields, column, has_field)
        return draft

    def identify(self, draft: Draft, key: Callable[[int], object] | None) -> None:
        """Give rows the id in their record's key, where they have none or the key outranks it."""
        named = bool(self._inputs.id_field)
        key_first = self._source.key_first and not named and key is not None
        needs_id = named or self._source.needs_id
        draft.ids = ids = draft.ids or [None] * draft.size
        if not key_first and (not (key or needs_id) or all(ids)):
            return
        names = self._id_names or ([] if self._source.key_first else ["id"])
        rows_of = Counter(draft.origins or ())
        for row, id in enumerate(ids):
            lacks_id = id in (None, "")
            if not (lacks_id or key_first) or row in draft.faults or row in draft.skips:
                continue
            record = draft.origin(row)
            # One key cannot name the several documents of a page.
            found = key(record) if key and rows_of[record] < 2 else None
            if (from_key := key_id(found, names, required=named)) not in (None, ""):
                ids[row] = from_key
            elif needs_id and lacks_id:
                draft.faults[row] = self._no_id()

    def _no_id(self) -> str:
        if self._inputs.id_field:
            return f"there is no id at {', '.join(self._inputs.id_field)}"
        return f"there is no id where --source {self._inputs.source} expects one"
