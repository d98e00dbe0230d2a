"""What an operator chooses about a worker, besides the model, the inputs and Kafka."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ServiceSettings:
    host: str = "127.0.0.1"
    port: int = 6066
    token: str | None = field(default=None, repr=False)
    state: Path | None = None
    smooth_every: float = 30.0
    skip_gaps: bool = False
    log_format: str = "text"
    log_level: str = "info"
