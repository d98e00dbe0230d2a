"""What a refit works from."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from tagsim_core.arrays import Floats
from tagsim_core.counts import Pairs
from tagsim_core.model import Model
from tagsim_core.options import Options


@dataclass(frozen=True)
class Evidence:
    options: Options
    previous: Model
    seen: int
    spellings: list[str]
    tag_counts: Floats
    pairs: Pairs
    documents: csr_array
    thorough: bool = False
