"""aiokafka's clients, opened and closed so that no broker can hold the worker up."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any, TypeAlias, TypeVar

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, AIOKafkaProducer, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import collect_hosts, create_conn

from tagsim.errors import TagsimError
from tagsim.kafka.settings import KafkaSettings

# aiokafka retries for ever while a broker is away, so whatever waits on one has a deadline.
DEADLINE = 20.0
CLOSE_DEADLINE = 1.0

TRANSIENT = (errors.KafkaError, TimeoutError, ConnectionError)
"""What a new connection may cure."""
FORBIDDEN = (
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
)

Client = TypeVar("Client")
_Step: TypeAlias = Callable[[], Awaitable[None]]
_closing: set[asyncio.Task[None]] = set()


def consumer(kafka: KafkaSettings, **settings: Any) -> AbstractAsyncContextManager[Any]:
    defaults = {
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
    }
    client = AIOKafkaConsumer(**kafka.client() | defaults | settings)
    return _running(client, client.start, client.stop)


def producer(kafka: KafkaSettings, **settings: Any) -> AbstractAsyncContextManager[Any]:
    defaults = {"enable_idempotence": True}
    client = AIOKafkaProducer(**kafka.client() | defaults | settings)
    return _running(client, client.start, client.stop)


def admin(kafka: KafkaSettings) -> AbstractAsyncContextManager[Any]:
    client = AIOKafkaAdminClient(**kafka.client())
    return _running(client, client.start, client.close)


def bare(kafka: KafkaSettings) -> AbstractAsyncContextManager[Any]:
    """Connections and metadata, for requests of our own."""
    client = AIOKafkaClient(**kafka.client())
    return _running(client, client.bootstrap, client.close)


@asynccontextmanager
async def _running(client: Client, start: _Step, stop: _Step) -> AsyncIterator[Client]:
    async def close() -> None:
        with suppress(Exception):
            await stop()

    try:
        async with asyncio.timeout(DEADLINE):
            await start()
        yield client
    finally:
        # Closing flushes, which takes as long as the broker is away. It may finish later.
        _closing.add(closing := asyncio.create_task(close()))
        closing.add_done_callback(_closing.discard)
        await asyncio.wait([closing], timeout=CLOSE_DEADLINE)


async def check_access(kafka: KafkaSettings) -> None:
    """Raise `TagsimError` if a broker refuses us, and a transient error if none answers.

    aiokafka reports a wrong password and a broker that is away as the same failure.
    """
    try:
        security = kafka.security()
    except ssl.SSLError as error:
        raise TagsimError(f"Cannot load the TLS files, or a wrong key password: {error}") from error
    failures = []
    for host, port, _ in collect_hosts(kafka.client()["bootstrap_servers"]):
        try:
            (await create_conn(host, port, request_timeout_ms=3000, **security)).close()
        except ssl.SSLCertVerificationError as error:
            raise TagsimError(
                f"The certificate of {host}:{port} is not trusted: {error.verify_message}. "
                "Name its authority with --ssl-cafile."
            ) from error
        except (errors.SaslAuthenticationFailed, errors.UnsupportedSaslMechanismError) as error:
            raise TagsimError(
                f"{host}:{port} refused the SASL authentication of {kafka.sasl_username}: {error}"
            ) from error
        except (OSError, errors.KafkaError) as error:
            failures.append(f"{host}:{port}: {error or 'no answer'}")
        else:
            return
    raise ConnectionError(
        f"no broker answers over {kafka.security_protocol} ({'; '.join(failures)})"
    )


def forbidden(error: BaseException, kafka: KafkaSettings) -> TagsimError:
    return TagsimError(
        f"Kafka denied access: {error}. The account needs Read on {kafka.documents}, and Read and "
        f"Write on the topics, groups and transactional ids whose names start with {kafka.name}."
    )
