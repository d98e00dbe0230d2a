"""How tagsim's processes set themselves up."""

import gc
import os
import signal
from multiprocessing import parent_process
from threading import Thread


def spare_the_collector() -> None:
    """A batch makes thousands of objects and no cycles, so collecting often is wasted."""
    gc.freeze()
    gc.set_threshold(200_000)


def follow_parent() -> None:
    """Call in a child: it leaves Ctrl-C to its parent, and ends when the parent does."""
    parent = parent_process()
    assert parent

    def end_with_parent() -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=end_with_parent, daemon=True).start()
