"""Calls a running service's HTTP API."""

import time
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import msgspec

from tagsim.errors import TagsimError

TIMEOUT_SECONDS = 120
# A service that is starting, busy or changing partitions says 503 for a moment.
ATTEMPTS = 5
BODY_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Client:
    url: str
    token: str | None = field(default=None, repr=False)
    hint: str = ""
    """Ends the error when no service answers."""

    def call(self, path: str, body: bytes | None = None, method: str | None = None) -> Any:
        """Tries again after a 503, under one idempotency key, so nothing counts twice."""
        key, method = uuid4().hex, method or ("GET" if body is None else "POST")
        for _ in range(ATTEMPTS):
            status, answer = self._exchange(method, path, body, key)
            if status != 503:
                break
            time.sleep(1)
        if status != 200:
            raise TagsimError(f"The service answered {status}: {answer.get('error')}")
        return answer

    def post_documents(self, records: list[bytes], path: str = "/api/documents") -> list[Any]:
        """The outcomes of the records, which are sent in as many requests as their size needs."""
        if len(records) > 1 and sum(map(len, records)) > BODY_BYTES:
            half = len(records) // 2
            return self.post_documents(records[:half], path) + self.post_documents(
                records[half:], path
            )
        return list(self.call(path, b"[%b]" % b",".join(records)))

    def _exchange(self, method: str, path: str, body: bytes | None, key: str) -> tuple[int, Any]:
        headers = {"Content-Type": "application/json", "Idempotency-Key": key}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        try:
            url = urlsplit(self.url if "://" in self.url else f"http://{self.url}")
            connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
            connection = connect(url.hostname or "", url.port, timeout=TIMEOUT_SECONDS)
            connection.request(method, url.path.rstrip("/") + path, body, headers)
            with connection.getresponse() as response:
                return response.status, msgspec.json.decode(response.read())
        except (OSError, HTTPException, ValueError) as error:
            where = self.url.rpartition("@")[2]
            raise TagsimError(
                f"No tagsim service answers at {where}: {error}{self.hint}"
            ) from error
