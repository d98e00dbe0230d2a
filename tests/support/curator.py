"""Random changes to the curation of a service on `audit.history`. The audit checks them."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException
from threading import Event
from uuid import uuid4

from tests.support.processes import eventually


class Curator:
    """Sends each change to random workers until one answers, and notes what was accepted.

    It names only pinned clusters and merges only into those, so that no refit may end either.
    """

    def __init__(self, workers, rng):
        self._workers, self._rng = workers, rng
        self.names, self.merges, self.rules, self.made = {}, {}, {}, Counter()
        self.answered, self.merged, self.released = 0, set(), set()

    @contextmanager
    def working(self, pause):
        """Make changes throughout the block, so that faults strike while one is under way."""
        done = Event()

        def work():
            while not done.wait(self._rng.random() * 2 * pause):
                self.change()

        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(work)
            try:
                yield self
            finally:
                done.set()
        job.result()

    def change(self):
        rng, clusters = self._rng, self._send("GET", "clusters") or []
        free = [one["cluster"] for one in clusters if not one["pinned"]]
        plain = sorted(self.names.keys() - self.merges.values())
        tag = f"t{rng.randrange(3)}-{rng.randrange(4)}"
        possible = {
            self._pin: free,
            self._unpin: plain,
            self._merge: free if self.names else [],
            self._unmerge: sorted(self.merges),
            self._unrule if tag in self.rules else self._rule: [tag],
        }
        action = rng.choice([action for action, subjects in possible.items() if subjects])
        self.made[f"curation: {action.__name__[1:]}"] += bool(action(rng.choice(possible[action])))

    def views(self):
        """The distinct lists of changes that the workers show."""
        return {str(worker.get("/api/curation")) for worker in self._workers if worker.running}

    def _pin(self, id):
        name = f"Name {self.made.total()}"
        if answer := self._send("PATCH", f"clusters/{id}", {"name": name, "pinned": True}):
            self.names[id] = name
        return answer

    def _unpin(self, id):
        del self.names[id]
        return self._send("PATCH", f"clusters/{id}", {"name": None, "pinned": False})

    def _merge(self, id):
        into = self._rng.choice(sorted(self.names))
        if answer := self._send("POST", f"clusters/{id}/merge", {"into": into}):
            self.merges[id] = into
            self.merged.add(id)
        return answer

    def _unmerge(self, id):
        del self.merges[id]
        if answer := self._send("DELETE", f"clusters/{id}/merge"):
            self.released.add(answer["cluster"])
        return answer

    def _rule(self, tag):
        # Only one tag of a topic is ever ignored, so that every document keeps a tag.
        alias = None if tag.endswith("-0") else self._rng.choice([f"{tag[:2]}-11", f"{tag}-alias"])
        self.rules[tag] = alias
        return self._send("PUT", f"tags/{tag}/rule", {"alias": alias, "ignore": not alias})

    def _unrule(self, tag):
        del self.rules[tag]
        return self._send("DELETE", f"tags/{tag}/rule")

    def _send(self, method, path, body=None):
        """The answer, or None if a refit has ended the cluster first."""
        headers = {"Idempotency-Key": uuid4().hex}

        def attempt():
            with suppress(OSError, HTTPException):
                reply = self._rng.choice(self._workers).request(
                    method, f"/api/{path}", body, headers
                )
                return reply if reply[0] != 503 else None

        status, answer, _ = eventually(attempt, 300)
        assert status in (200, 409, 410), answer
        self.answered += method != "GET"
        return answer if status == 200 else None
