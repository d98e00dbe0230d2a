"""The records of the current format version. docs/state.md says where each is kept.

The program's own classes are converted to and from these, field by field, so changing one of
those changes nothing that is stored. Changing a record takes a new version and a migration.
"""

from datetime import datetime

import numpy as np
from msgspec import Struct, field
from numpy import ndarray as Array
from scipy.sparse import csr_array

from tagsim_core.texts import Texts


class HalfLifeRecord(Struct):
    length: float
    unit: str


class OptionsRecord(Struct):
    k: int | None
    smoothing: str
    metric: str
    half_life: HalfLifeRecord | None
    seed: int
    max_tags: int
    max_pairs: int
    max_documents: int
    stories: bool
    encoder: str | None = None


class DecayRecord(Struct):
    now: float
    latest_time: float | None
    recent_times: list[float]


class HistoryRecord(Struct):
    times: Array
    clusters: Array
    counts: Array


class WordsRecord(Struct):
    hashes: Array
    bounds: Array


class TableRecord(Struct):
    keys: Array
    times: Array
    authors: Array
    stamps: Array
    pair_factors: Array
    clusters: Array
    bounds: Array
    tags: Array
    stands_for: Array
    forgotten: HistoryRecord
    stories: Array
    term_bounds: Array
    terms: Array
    models: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    left: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    ids: Texts | None = None
    fields: Texts | None = None
    words: WordsRecord | None = None


class CorpusRecord(Struct):
    seen: int
    documents: int
    decay: DecayRecord
    spellings: list[str]
    tag_counts: Array
    pair_counts: csr_array
    table: TableRecord
    sizes: Array
    weights: Array


class WordSpaceRecord(Struct):
    hashes: Array
    vectors: Array
    weights: Array
    share: float
    doubt: float


class ProjectionRecord(Struct):
    encoder: str
    digest: str
    mean: Array
    matrix: Array
    postponed: int


class EmbeddingsRecord(Struct):
    digest: str
    tags: list[str]
    codes: Array


class SpaceRecord(Struct):
    tags: list[str]
    vectors: Array
    weights: Array
    rank: int
    dropped_pivots: int
    words: WordSpaceRecord | None = None
    projection: ProjectionRecord | None = None


class ChangeRecord(Struct):
    event: str
    cluster: int
    other: int | None


class YoungRecord(Struct):
    cluster: int
    tags: list[str]
    counts: list[float]
    shares: list[float]
    named: int = 3
    origin: list[str] = []


class PartsRecord(Struct):
    ids: Array = field(default_factory=lambda: np.zeros(0, "i4"))
    owners: Array = field(default_factory=lambda: np.zeros(0, "i4"))
    centres: Array = field(default_factory=lambda: np.zeros((0, 0), "f4"))
    released: dict[int, int] = {}


class ClustersRecord(Struct):
    metric: str
    min_similarity: float
    max_unknown: float
    ids: Array
    centres: Array
    masses: Array
    labels: list[str]
    profiles: list[list[tuple[str, float]]]
    successors: Array
    changes: list[ChangeRecord]
    young: list[YoungRecord]
    parts: PartsRecord = field(default_factory=PartsRecord)
    origins: dict[int, list[str]] = {}


class RulesRecord(Struct):
    names: dict[str, str | None] = {}


class ReceiptRecord(Struct):
    edit: str
    cluster: int | None
    refusal: str | None
    reason: str


class CurationRecord(Struct):
    names: dict[int, str] = {}
    pinned: list[int] = []
    merges: dict[int, int] = {}
    rules: dict[str, str | None] = {}
    options: dict[str, str | None] = {}
    edits: int = 0
    receipts: list[ReceiptRecord] = []
    unrevised: bool = False


class EditRecord(Struct):
    action: str
    cluster: int
    name: str | None
    pinned: bool | None
    into: int
    tag: str
    alias: str | None
    id: str
    after: int


class ModelRecord(Struct):
    number: int
    seen: int
    space: SpaceRecord
    clusters: ClustersRecord
    rules: RulesRecord = field(default_factory=RulesRecord)


class TrackerRecord(Struct):
    spellings: list[str]
    arrays: dict[str, dict[str, Array]]


class CursorRecord(Struct):
    position: int = 0
    ahead: dict[str, int] = {}


class SnapshotRecord(Struct):
    """Also an export, a saved estimator and a pickled one."""

    options: OptionsRecord
    corpus: CorpusRecord
    model: ModelRecord
    stories: TrackerRecord | None = None
    next_story: int = 1
    curation: CurationRecord = field(default_factory=CurationRecord)
    embeddings: EmbeddingsRecord | None = None
    cursor: CursorRecord = field(default_factory=CursorRecord)
    offsets: dict[int, int] = {}
    gathered: list[list[str]] = []


class TagCountsRecord(Struct):
    spellings: list[str]
    counts: Array
    pairs: csr_array


class PublicationRecord(Struct):
    model: ModelRecord
    tags: TagCountsRecord | None


class TagSetsRecord(Struct):
    spellings: Texts
    entries: Array
    bounds: Array


class DocumentsRecord(Struct):
    keys: Array
    tags: TagSetsRecord
    times: Array
    deleted: Array
    authors: Array | None
    undated: Array | None
    words: TagSetsRecord | None = None
    ids: Texts | None = None
    fields: Texts | None = None


class StoryChangesRecord(Struct):
    first_new: int
    closed: Array
    into: Array


class MovesRecord(Struct):
    keys: Array
    clusters: Array
    model: int


class EntryRecord(Struct, tag_field="kind"):
    """The journal's entries are a union of its subclasses, told apart by `kind`."""


class DocumentsEntryRecord(EntryRecord, tag="documents"):
    documents: DocumentsRecord
    clusters: Array
    offsets: dict[int, int]
    late_as_new: bool
    stories: Array | None = None
    story_changes: StoryChangesRecord | None = None
    model: int = 0
    partitions: list[int] = []
    moves: MovesRecord | None = None
    edit: EditRecord | None = None


class BlobRecord(Struct):
    kind: str
    name: str
    time: float
    start: int
    end: int


class WeightedTagRecord(Struct):
    tag: str
    weight: float


class ClusterRecord(Struct):
    cluster: int
    label: str
    size: int
    weight: float
    trend: float
    tags: list[WeightedTagRecord]
    name: str | None = None
    pinned: bool = False


class UpdateRecord(ClusterRecord, kw_only=True):
    event: str
    model: int
    time: datetime
    document_time: datetime | None
    into: int | None = None
    parent: int | None = None


class TrendRecord(Struct):
    cluster: int | None
    tag: str | None
    trend: float
    documents: int
    expected: float
    since: float | None


class StoryListRecord(Struct):
    ids: Array
    sizes: Array
    trends: Array
    clusters: Array
    times: Array
    tags: list[str]
    weights: Array
    listed: Array
    merged: Array
    into: Array
    merges: int
    next_id: int


class HeadRecord(Struct):
    options: OptionsRecord
    snapshot: BlobRecord | None
    model: BlobRecord | None
    model_number: int
    offsets: dict[int, int]
    documents: int
    clusters: list[ClusterRecord]
    events: list[UpdateRecord]
    young: list[YoungRecord]
    trends: list[TrendRecord] = []
    last_arrival: float = 0.0
    last_document: float = 0.0
    stories: StoryListRecord | None = None
    cursor: CursorRecord | None = None
    curation: CurationRecord = field(default_factory=CurationRecord)
