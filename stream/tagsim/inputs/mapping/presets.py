"""The `--source` presets."""

from dataclasses import replace

from tagsim.inputs.mapping.shapes import Fields, Preset, Shape

_ALWAYS = "`true`"
PLAIN_FIELDS = Fields(id=("id",), tags=("tags",), time="time", deleted="deleted")

PLAIN = Preset((Shape(fields=PLAIN_FIELDS),), needs_id=False)
SENT_FIELDS = replace(
    PLAIN_FIELDS,
    author="tagsim_author",
    deleted_author="tagsim_author",
    words="tagsim_words",
    kept=("tagsim_fields",),
)
SENT = Shape("tagsim == 'plain'", SENT_FIELDS, fixed=True)
"""What `tagsim send` writes. It has been mapped already, so every source takes it as it is."""

_STATUS = Fields(
    id=("id",), tags=("reblog.tags[].name || tags[].name",), time="created_at", author="account.id"
)
_NOTE = Fields(
    id=("id",),
    tags=("without_hashes([tag][] | [?type == 'Hashtag'].name)",),
    time="published",
    author="attributedTo",
)
_MASTODON = Preset(
    (
        Shape("event == 'delete'", Fields(id=("payload",), deleted=_ALWAYS), fixed=True),
        Shape("event == 'update' || event == 'status.update'", _STATUS, "from_json(payload)"),
        Shape("event"),
        # An account's archive holds ActivityPub activities. A boost there is only an address.
        Shape("type == 'Create' || type == 'Update'", _NOTE, "object"),
        Shape("type && object"),
        Shape("attributedTo", _NOTE),
        Shape("!tags || tags[].name", _STATUS),
    ),
    records="orderedItems",
    mostly_untagged=True,
    tags_summary="the post's hashtags",
    recognised_by="orderedItems || account.acct && visibility",
)

_TWEET = Fields(
    id=("id_str || id",),
    # A retweet and a long tweet are cut short, and have their whole text further in.
    tags=("(retweeted_status || @) | (extended_tweet || note_tweet || @) | entities.hashtags",),
    time="created_at",
    author="user.id_str || author_id",
)
_DELETED_TWEET = Fields(id=("delete.status.id_str || delete.tweet.id",), deleted=_ALWAYS)
_TWITTER = Preset(
    (
        Shape("tweet", _TWEET, "tweet"),
        Shape("delete", _DELETED_TWEET, fixed=True),
        # Version 2 of the API sends `entities` only when it is asked to.
        Shape("id && text && !entities", replace(_TWEET, hashtags=("text",))),
        Shape("id_str || id", _TWEET),
        Shape("meta || limit || warning || scrub_geo || status_withheld || user_withheld"),
    ),
    records="data || statuses",
    mostly_untagged=True,
    tags_summary="entities.hashtags",
    recognised_by=(
        "(tweet || statuses[0] || data[0] || data || @) "
        "| id_str && entities || edit_history_tweet_ids || entities.hashtags[0].tag"
    ),
)


def _bluesky_post(commit: str, time: str) -> Shape:
    fields = Fields(
        id=("did", "collection", "rkey"),
        tags=("record.facets[].features[].tag", "record.tags"),
        time=time,
        deleted="operation == 'delete'",
        author="did",
    )
    return Shape(f"{commit}.collection == 'app.bsky.feed.post'", fields, body=commit)


def _deleted_account(within: str, time: str) -> Shape:
    did = f"{within}did"
    fields = Fields(id=(did,), time=within + time, deleted=_ALWAYS, deleted_author=did)
    return Shape(f"{within}account.status == 'deleted'", fields, fixed=True)


_JETSTREAM = Preset(
    (
        _bluesky_post("commit", "time_us"),
        _deleted_account("", "time_us"),
        Shape("kind"),
        _bluesky_post("payload", "time"),
        _deleted_account("payload.", "time"),
        Shape('payload.did || payload."$type"'),
    ),
    fixed_author="did",
    mostly_untagged=True,
)

_STACK_EXCHANGE = Preset(
    (
        Shape("answer_id"),
        Shape(
            "question_id",
            Fields(
                id=("question_id",), tags=("tags",), time="creation_date", author="owner.user_id"
            ),
        ),
        Shape("Id", Fields(id=("Id",), tags=("Tags",), time="CreationDate", author="OwnerUserId")),
    ),
    records="items",
)

_PINBOARD = Preset(
    (Shape(fields=Fields(id=("href",), tags=("tags",), time="time")),),
    records="posts",
    separator=" ",
    recognised_by="(posts[0] || @) | href && hash && toread",
)

_ROW = Fields(id=("id",), tags=("tags",), time="source.ts_ms")
_FLATTENED_ROW = Fields(id=("id",), tags=("tags",), time="__source_ts_ms", deleted="__deleted")
_DEBEZIUM = Preset(
    (
        Shape("op == 'c' || op == 'u' || op == 'r'", _ROW, "from_json(after)"),
        Shape("op == 'd'", replace(_ROW, deleted=_ALWAYS), "from_json(before) || @"),
        Shape("op == 'm'"),
        Shape("!(op == 't')", _FLATTENED_ROW),
    ),
    key_first=True,
    body_prefix="after.",
    omits_unchanged=True,
)

SOURCES = {
    "mastodon": _MASTODON,
    "twitter": _TWITTER,
    "jetstream": _JETSTREAM,
    "bluesky": _JETSTREAM,
    "stackexchange": _STACK_EXCHANGE,
    "pinboard": _PINBOARD,
    "debezium": _DEBEZIUM,
}
