"""Random changes to the curation of a service on `audit.history`, and the check of them."""

from collections import Counter
from contextlib import suppress
from http.client import HTTPException
from uuid import uuid4

from tests.support.processes import eventually


class Curator:
    """Sends each change to random workers until one answers, and notes what was accepted.

    It names only pinned clusters and merges only into those, so that no refit may end either.
    """

    def __init__(self, workers, rng):
        self._workers, self._rng = workers, rng
        self.names, self.merges, self.rules, self.made = {}, {}, {}, Counter()
        self._released = set()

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

    def faults(self, learner, updates):
        """Counts of each kind of fault, given the stored learner and the cluster updates."""
        curation, model = learner.curation, learner.model
        last, broken = {}, 0
        for update in updates:
            others = [update.get("from"), update.get("into")]
            asked = update["cluster"] in self._released or "into" in update
            broken += not asked and any(last.get(id, {}).get("pinned") for id in others)
            broken += update["pinned"] and update["event"] in ("merged", "retired")
            last[update["cluster"]] = update
        told = {id: u["name"] for id, u in last.items() if u["pinned"]}
        stored = curation.names, curation.pinned, curation.merges, curation.rules
        expected = self.names, sorted(self.names), self.merges, self.rules
        with suppress(AssertionError):
            eventually(lambda: self._views() == 1, 15)
        return {
            "changes lost": sum(a != b for a, b in zip(stored, expected, strict=True)),
            "changes not in the model": learner.outdated
            + len(self.rules.keys() & model.clusters.top_tags),
            "changes not announced": (told != self.names)
            + sum(last[id].get("into") != into for id, into in self.merges.items()),
            "pins broken": broken,
            "workers that disagree on changes": self._views() - 1,
        }

    def _views(self):
        return len({str(worker.get("/api/curation")) for worker in self._workers if worker.running})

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
        return answer

    def _unmerge(self, id):
        del self.merges[id]
        if answer := self._send("DELETE", f"clusters/{id}/merge"):
            self._released.add(answer["cluster"])
        return answer

    def _rule(self, tag):
        self.rules[tag] = alias = self._rng.choice([None, f"{tag[:2]}-11", f"{tag}-alias"])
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
        return answer if status == 200 else None
