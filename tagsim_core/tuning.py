"""The numbers that decide the quality of the clusters, by stage.

One set serves all data. `benchmarks/tuning.py` measures what changing one does.
"""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Sampling:
    """Which documents a refit sees."""

    newest: int = 2500
    """All of these, so that a topic with 1% of them can be seen."""
    older: int = 5000
    older_if_thorough: int = 25_000
    min_per_cluster: int = 24
    """So that chance does not end a small or quiet cluster."""
    horizon: float = 10
    """After this many half-lives a document is left out."""


@dataclass(frozen=True)
class Weighting:
    """How much each tag matters."""

    burst_ratio: float = 4
    burst_margin: float = 2.9
    """A tag bursts if it comes `burst_ratio` times as often as usual, and this many times more."""
    calm: float = 0.04
    """A stream is steady if at most this share of the newest sightings are of bursting tags."""
    ubiquitous: float = 0.8
    """A tag on this share of the documents weighs nothing."""
    min_documents: int = 8
    """With fewer, no tag is ubiquitous."""


@dataclass(frozen=True)
class Smoothing:
    """From counts to tag vectors."""

    core_tags: int = 2000
    """So many tags are factored. Under `paper` the cost grows with its cube."""
    min_repeated: int = 100
    """Once this many tags have come twice, those that came once are not factored."""
    rank: int = 128
    """The width of the sketch, and so the most numbers in a tag's vector."""
    self_similarity: float = 0.15
    """Near zero, so that a tag is described by the tags that it comes with."""
    links_per_tag: int = 75
    """The weakest links beyond this are dropped, to bound the cost of a product."""
    min_leading: float = 0.7
    """The leading direction is common to all tags. It is cut to the second, but not below this."""
    directions_per_cluster: float = 0.6
    """With a given k, diffusion stops at the power that leaves this many directions."""
    powers: tuple[float, float] = 1, 32
    auto_directions: float = 24
    auto_powers: tuple[float, float] = 2, 6
    """Without a k, less diffusion makes topics of noise, and more erases small ones."""


@dataclass(frozen=True)
class Text:
    """How the words of tagged documents count. A word's agreement with the tags is from 0 to 1."""

    share: float = 1.2
    """The most that a document's words add to its point, against the length of its tags' sum."""
    doubt: float = 0.5
    """Words whose sum is much shorter than this add little."""
    min_agreement: float = 0.02
    prior_documents: float = 3
    """A word on so many documents is trusted half as much as its agreement suggests."""
    useful_agreement: tuple[float, float] = 0.02, 0.1
    """Text is ignored up to the first mean agreement, and counts fully from the second."""
    max_words: int = 10_000


@dataclass(frozen=True)
class Encoding:
    """How far tags lean on their pretrained embeddings."""

    trusted_counts: tuple[float, float] = 15, 1.5
    """A tag with this count lies halfway between its own vector and what its embedding predicts."""
    taught_shares: tuple[float, float] = 0.2, 0.45
    """Those hold where these shares of all tag uses are thin. Thin tags teach little."""
    ridge: float = 5
    stretch: float = 2
    """Makes up for how a ridge regression draws its predictions towards the mean."""
    directions: int = 64
    thin_count: float = 30
    """A tag with this count leans on its embedding half as much as one never seen."""
    thin_shares: tuple[float, float] = 0.6, 0.8
    leanings: tuple[float, float] = 0.4, 0.7
    """A tag never seen is this much its embedding, where those shares of all tag uses are thin."""
    live_tags: tuple[int, int] = 400, 3000
    """A service's refit encodes half as many new tags as are done, within these bounds.

    Documents wait for the first refits, but only for seconds.
    """


class Effort(NamedTuple):
    """How hard a refit searches, which is also how many ids it may change."""

    rounds: int
    """Of Lloyd's algorithm, after each change."""
    starts: int
    """Fresh starts for a given k, at most."""
    margin: float
    """A split, merge or move must pass its test by this factor."""
    slack: float
    """Without a k, it ends once a step changes the number of clusters by this share at most."""


@dataclass(frozen=True)
class KMeans:
    min_similarity: float = 0.1
    """A document whose cosine with its nearest centre is below this fits nothing."""
    routine: Effort = Effort(rounds=1, starts=0, margin=1.6, slack=0.04)
    thorough: Effort = Effort(rounds=15, starts=4, margin=1.05, slack=0)
    """For the first model and the last, where there are no ids to keep or no later chance."""
    max_steps: int = 8
    """Rounds of splits and merges in one refit."""
    fresh_margin: float = 0.02
    """A fresh start changes many ids, so it must cut the loss by this share."""


class Separation(NamedTuple):
    """Two groups are two topics if they point apart or differ much, and not by chance."""

    cosine: float
    gain: float
    """As a share of the loss of putting all documents in one group."""
    min_own_gain: float
    """As a share of the loss of the two as one group. Cutting one large topic gains less."""
    own_gain: float
    tag_cosine: float
    """With that share, and their tags' cosine under this, the two differ much however small."""
    significance: float


@dataclass(frozen=True)
class AutoK:
    """Finding the number of clusters."""

    max_clusters: int = 256
    max_support: float = 100
    """A new cluster needs a quarter of the square root of all documents' weight, up to this."""
    survival: float = 0.4
    """A cluster lives on while it has this share of that support."""
    min_newest: int = 3
    """Or while so many of the newest documents are in it, as when it has just been founded."""
    min_sampled: int = 12
    """Fewer sampled documents could stand for much weight by chance."""
    misfit: float = 0.45
    """A document whose cosine with its centre is below this may help to found a cluster."""
    alike: float = 0.5
    """The cosine at which such documents agree."""
    min_tested: int = 60
    min_tested_each: int = 3
    """The test of significance needs so many documents of two or more tags, and on each side."""
    to_split: Separation = Separation(
        cosine=0.25, gain=0.005, min_own_gain=0.07, own_gain=0.22, tag_cosine=0.5, significance=4
    )
    to_stay_apart: Separation = Separation(
        cosine=0.55, gain=0.0025, min_own_gain=0.05, own_gain=0.22, tag_cosine=0.6, significance=1.5
    )


@dataclass(frozen=True)
class Founding:
    """What happens to new documents between two refits."""

    chance: float = 0.01
    """No centre takes a document whose excess of unknown tags is less likely than this."""
    horizon: float = 1000
    """A tag's recent count is what it would have in so many documents, and all since then."""
    rare: float = 5
    rare_share: float = 0.25
    """A document starts a group if over this share of its tags have a count under `rare`."""
    doubt: float = 0.5
    """Added to a tag's recent count, so that a group's share of a tag seen once is not all."""
    top_tag_share: float = 0.5
    """The share that an older cluster is taken to have of each of its top tags."""
    min_claim: float = 0.15
    """A group's shares of a document's tags must add up to this times the root of their number."""
    burst_ratio: float = 3
    """A group bursts when its documents keep coming over this many times as fast as usual."""
    min_documents: int = 5
    patience: int = 3000
    """A group that has not burst within so many documents of the stream ends."""
    max_young: int = 100
    max_tags: int = 64
    """With `max_young`, this bounds what a commit stores."""


@dataclass(frozen=True)
class Stability:
    """Keeping ids and their meaning from one model to the next."""

    hold_from: int = 4000
    """With fewer documents the borders between clusters are guesses, and not worth keeping."""
    tag_memory: tuple[float, float] = 0.7, 0
    """A tag keeps this share of its old vector: in the core, and outside it."""
    auto_tag_memory: tuple[float, float] = 0.85, 0.85
    """The same in a routine refit without a k, whose many small clusters lose documents easily."""
    margin: float = 0.2
    """A document stays while its old cluster's cosine is within this of the best."""
    steps: tuple[float, float, int] = 2, 0.4, 9
    """Centres are moved to that end in steps: the first one's size, the last one's, how many."""
    min_inertia: float = 30
    """A small cluster is moved as if it had this many documents."""
    news_share: float = 0.4
    """A document with this share of new, bursting tags belongs to no old cluster."""
    untypical_vote: float = 0.05
    """Documents with none of the clusters' top tags count this much when ids are matched."""
    min_overlap: float = 0.5
    """An id passes on if the shared documents' shares of the two groups add up to this."""


@dataclass(frozen=True)
class Revising:
    """When a later model clearly puts a remembered document elsewhere."""

    margins: tuple[float, float] = 0.15, 0.005
    """Its cosine with the other centre is higher by this much: on a steady stream, where close
    calls are noise, and once the topics have shifted or someone has corrected the model."""
    shifts: tuple[float, float] = 0.2, 0.5
    """The margin falls between these two. A shift is the total variation distance between the
    clusters of the newest documents and those of all."""
    newest_share: float = 0.2
    return_margin: float = 0.2
    """The margin for going back to the cluster that its last revision took it from."""


@dataclass(frozen=True)
class Confidence:
    self_agreement: float = 0.2
    """A tag counts as this share of a pair with itself, so that one tag is some evidence."""
    doubt: float = 0.3
    """So many pairs of rare tags that do not agree are added, so that thin evidence counts less."""
    clear_lead: float = 0.15
    """A tie with the next centre halves confidence. It is whole from this lead on, as a share of
    what that centre's cosine lacks of 1."""


@dataclass(frozen=True)
class Labelling:
    profile_tags: int = 15
    label_tags: int = 3
    min_weight: float = 0.1
    """A tag with less than this share of the first one's weight is left out of a label."""
    enters_from: int = 9
    stays_within: int = 14
    """A tag enters a label from so many of its cluster's commonest, and stays while in so many."""
    usual_share: float = 0.25
    """A tag of one document names only a cluster of which that document is this share."""
    overlap: float = 0.7
    """Once a member holds a label's most telling tag, further tags count this much less for it."""
    keyword_worth: float = 0.25
    """Against a tag, for a keyword that stands in for the tags of untagged documents."""
    margin: float = 1.3
    """A label changes for one that is worth so many times as much."""
    min_origin_share: float = 0.25
    """An id ends unless a tag of its first label has this share of the best tag's members."""


@dataclass(frozen=True)
class Scheduling:
    """When the counts call for a refit."""

    first_model: int = 1000
    """The first documents, up to this many, are assigned by a model that has seen them."""
    mature: int = 50_000
    """From here on, documents no longer wait for a routine refit."""
    growth: tuple[float, float] = 1.25, 2.0
    """A refit is due when the corpus has grown by the first factor, and later by the second."""
    young_with_k: int = 5000
    """The factor starts to rise here. Without a given k, it does so at `mature`."""
    few_new_tags: float = 0.05
    """With a given k and held borders, the second factor applies while the tags that are new since
    the last refit have under this share of all counts."""
    min_interval_with_k: int = 32
    """In documents. A smaller corpus has to double."""
    max_interval: int = 500_000
    max_age: float = 2
    """In half-lives."""
    burst_window: int = 4000
    """Tags are watched for bursts over the last one or two windows of so many documents."""
    burst_sightings: float = 100
    chance_margin: float = 1.25
    """Bursting tags call for a refit at `burst_sightings` more than this many times chance."""
    early_refits: int = 3
    """Refits for news, drift and age share a token bucket of this size."""
    refill_share: float = 0.25
    refill_documents: tuple[int, int] = 2_000, 100_000
    """A token comes back when the corpus has grown by that share, within these bounds."""
    delay: float = 0.5
    """A mature file run adopts a routine refit once it has grown by this share."""


@dataclass(frozen=True)
class Stories:
    """Spans are counted in documents, so that a stream's speed changes nothing."""

    capacity: int = 4096
    """The most stories that are open at once, from 4 to 65,535."""
    threshold: float = 0.32
    """A document founds a story unless one scores above this."""
    chance_weight: float = 1.5
    """How much of a story's match with unrelated documents is taken off its cosine."""
    max_chance: float = 0.4
    """The most that is taken off, so that documents of very common terms can still match."""
    prior_documents: float = 700.0
    """Added to the number of documents, so that no term looks common at the very start."""
    half_lives: tuple[float, float, float] = (20.0, 300.0, 5000.0)
    """Of a story's activity, shortest first. The shortest must be 16 or more."""
    learning_rate: float = 0.02
    """How fast the mixture of half-lives and the stream's burstiness follow the stream."""
    term_half_life: float = 2000.0
    """Of the counts that say how common a term is. It must be 200 or more."""
    max_rivals: float = 400.0
    """A share is compared with an even share among the open stories, or among this many."""
    share_floor: float = 0.15
    """Added to each share, in average shares, so that a quiet story still takes a close match."""
    share_power: float = 0.7
    """The exponent of the share, for a document of one term, on a stream with no bursts."""
    burst_power: float = 2.0
    """What each unit of burstiness adds to that exponent."""
    start_documents: float = 100.0
    """Assumed to precede the stream, so that its first event counts as a burst. Much more than
    this can let one story swallow a stream that has no bursts."""
    burst_discount: float = 1.0
    """How fast a story's repeats of a term stop making it common, on a bursty stream."""
    unseen_share: float = 0.05
    """A document of unknown terms joins the busiest story if share x burstiness is above this."""
    unseen_terms: int = 1
    """With more unknown terms than this, it founds a story even then."""
    sure_match: float = 0.6
    """A document founds no story if it matches one this well, however quiet that is. Twice the
    stream's burstiness is added."""
    twin_ratio: float = 0.7
    """A twin matches a story's documents at least this well, relative to the story itself."""
    twin_documents: float = 3.0
    """The evidence that a merge needs, in documents that both stories match equally well."""
    twin_cosine: float = 0.7
    """On several workers, stories are instead merged if their profiles are this alike."""
    twin_burst: float = 0.03
    min_twin_cosine: float = 0.07
    """Or if their cosine is above this, and passes `twin_burst` when it is multiplied by the cube
    of how far their bursts coincide."""
    twin_period: int = 300
    """Bursts are compared in periods of so many documents."""
    quiet_activity: float = 0.05
    """A story ends when its documents, faded by the longest half-life, add up to less."""
    memory: float = 100_000.0
    """The half-life of stories' profiles."""
    support: int = 5
    """A story is announced and listed from this many documents on."""


@dataclass(frozen=True)
class Tuning:
    sampling: Sampling = Sampling()
    weighting: Weighting = Weighting()
    smoothing: Smoothing = Smoothing()
    text: Text = Text()
    encoding: Encoding = Encoding()
    kmeans: KMeans = KMeans()
    auto_k: AutoK = AutoK()
    founding: Founding = Founding()
    stability: Stability = Stability()
    revising: Revising = Revising()
    confidence: Confidence = Confidence()
    labelling: Labelling = Labelling()
    scheduling: Scheduling = Scheduling()
    stories: Stories = Stories()
