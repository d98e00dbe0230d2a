"""How tagsim's processes set themselves up."""

import ctypes
import gc
import os
import signal
import sys
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec
from multiprocessing import parent_process
from threading import Thread

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def reduce_garbage_collection() -> None:
    """A batch makes thousands of objects and no cycles, so collecting often is wasted."""
    gc.freeze()
    gc.set_threshold(200_000)


def defer_unused_imports() -> None:
    """SciPy copies all of NumPy's names, which would import these two for nothing."""
    numpy = import_module("numpy")
    for name in "f2py", "testing":
        if name not in vars(numpy) and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)


def keep_freed_memory() -> None:
    """By default glibc returns each batch's arrays to the kernel, and faults them in again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)


def return_freed_memory() -> None:
    """Kept memory lies in gaps that a large array does not fit, and so adds to the peak."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def follow_parent() -> None:
    """Call in a child: it leaves Ctrl-C to its parent, and ends when the parent does."""
    parent = parent_process()
    assert parent

    def end_with_parent() -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=end_with_parent, daemon=True).start()
