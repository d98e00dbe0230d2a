"""Our own record."""

import msgspec

from tagsim.batch import Batch


def encode_records(batch: Batch) -> list[bytes]:
    tags, deleted = batch.documents.tags, batch.documents.deleted
    return [
        msgspec.json.encode(
            {"id": id, "deleted": True} if deleted[row] else {"id": id, "tags": tags[row]}
        )
        for row, id in enumerate(batch.ids)
    ]
