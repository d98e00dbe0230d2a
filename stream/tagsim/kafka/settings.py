"""How to reach a Kafka cluster, and what tagsim's topics are called there."""

import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class KafkaSettings:
    brokers: str | None = None
    name: str = "tagsim"
    input_topic: str | None = None
    partitions: int = 6
    security_protocol: str = "PLAINTEXT"
    ssl_cafile: Path | None = None
    ssl_certfile: Path | None = None
    ssl_keyfile: Path | None = None
    ssl_password: str | None = field(default=None, repr=False)
    sasl_mechanism: str = "PLAIN"
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name in (self.name, self.documents):
            if not re.fullmatch(r"[\w.-]{1,230}", name, re.ASCII):
                raise ValueError(f"{name!r} is no topic name: use letters, digits, '.', '_', '-'")
        if self.documents in map(self.topic, ("assignments", "clusters", "rejected", "state")):
            raise ValueError(f"--input-topic {self.documents} is one that tagsim writes to")
        for broker in self.brokers.split(",") if self.brokers else ():
            if not re.fullmatch(r"([\w.-]+|\[[\w:]+\])(:\d{1,5})?", broker.strip()):
                raise ValueError("--brokers takes HOST:PORT, or several with commas between")
        sasl = self.security_protocol.startswith("SASL")
        if sasl and not (self.sasl_username and self.sasl_password):
            raise ValueError(
                "SASL needs --sasl-username, and TAGSIM_SASL_PASSWORD or --sasl-password-file"
            )
        # Going on without the protection that these options ask for would leak.
        if self.sasl_username and not sasl:
            raise ValueError("--sasl-username needs --security-protocol SASL_SSL or SASL_PLAINTEXT")
        if (self.ssl_cafile or self.ssl_certfile) and not self.encrypted:
            raise ValueError("the --ssl options need --security-protocol SSL or SASL_SSL")

    @property
    def encrypted(self) -> bool:
        return self.security_protocol.endswith("SSL")

    @property
    def documents(self) -> str:
        return self.input_topic or self.topic("documents")

    def topic(self, role: str) -> str:
        return f"{self.name}.{role}"

    def security(self) -> dict[str, Any]:
        """The arguments with which aiokafka secures a connection."""
        return {
            "security_protocol": self.security_protocol,
            "ssl_context": self._tls() if self.encrypted else None,
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": self.sasl_password,
        }

    def client(self) -> dict[str, Any]:
        """The arguments that every aiokafka client takes."""
        brokers = [broker.strip() for broker in (self.brokers or "").split(",")]
        return {"bootstrap_servers": brokers, "retry_backoff_ms": 50, **self.security()}

    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.ssl_cafile)
        if self.ssl_certfile:
            # Without a password, even an empty one, OpenSSL would prompt for it.
            context.load_cert_chain(self.ssl_certfile, self.ssl_keyfile, self.ssl_password or "")
        return context
