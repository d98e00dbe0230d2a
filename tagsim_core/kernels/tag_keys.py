"""The keys of a whole batch of tags."""

import re
from functools import partial
from unicodedata import normalize

import numpy as np

from tagsim_core.kernels.text_bytes import strings, trimmed
from tagsim_core.spelling import LONG, folded, tag_key
from tagsim_core.texts import Texts

# The only spaces outside ASCII that NFKC leaves.
_RARE_SPACE = re.compile("[\x85\u1680\u2028\u2029]")


def tag_keys(spellings: Texts) -> Texts:
    """The `tag_key` of each. ASCII takes a kernel, and the rest a few calls on joined text."""
    keys, are_ascii = trimmed(Texts(spellings.data.lower(), spellings.starts, spellings.stops))
    one_by_one = spellings.lengths > LONG
    if len(rows := np.flatnonzero(~are_ascii & ~one_by_one)):
        forms = map(partial(normalize, "NFKC"), [*strings(spellings.take(rows)), ""])
        text = folded("\n".join(forms))
        parts = Texts.split(text.encode("utf-8", "surrogatepass"), b"\n")
        if len(parts) == len(rows) and not _RARE_SPACE.search(text):
            keys = keys.replaced(rows, trimmed(parts)[0])
        else:
            one_by_one[rows] = True
    if len(rows := np.flatnonzero(one_by_one)):
        keys = keys.replaced(rows, Texts.of(list(map(tag_key, spellings.take(rows)))))
    return keys
