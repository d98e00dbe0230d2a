"""Loading the kernels before there is work that would have to wait for them."""

from tagsim_core.documents import Documents
from tagsim_core.driver import Driver
from tagsim_core.learner import Learner
from tagsim_core.options import Options
from tagsim_core.vocabulary import SHORTCUT_FROM


def rehearse() -> None:
    """Cluster a few made-up documents. After an installation, this compiles the kernels."""
    documents = Documents.numbered([["common", str(n)] for n in range(SHORTCUT_FROM)], first=0)
    list(Driver(Learner(Options(k=1, max_documents=len(documents)))).feed(documents))
