import shutil
import subprocess
import time

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from tagsim.kafka.settings import KafkaSettings
from tagsim.kafka.topics import stream_topics
from tests.support.documents import topical
from tests.support.kafka import Stream
from tests.support.processes import Broker, free_port, run, write_lines

PASSWORD = "correct-horse-battery"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_PLAINTEXT", "BOTH": "SASL_SSL"}
SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
PLAIN = (
    "org.apache.kafka.common.security.plain.PlainLoginModule required "
    f'user_app="{PASSWORD}" user_limited="{PASSWORD}";'
)


@pytest.fixture(scope="module")
def keys(require, tmp_path_factory):
    require(shutil.which("openssl"), "openssl is missing")
    folder = tmp_path_factory.mktemp("keys")
    new = "openssl req -x509 -newkey rsa:2048 -days 2"
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    for command in [
        f"{new} -nodes -subj /CN=ca -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        f"{new} -nodes -subj /CN=broker -keyout broker.key -out broker.pem {signed} "
        "-addext subjectAltName=IP:127.0.0.1",
        f"{new} -subj /CN=app -keyout app.key -out app.pem {signed} -passout pass:{PASSWORD}",
    ]:
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    both = (folder / "broker.key").read_text() + (folder / "broker.pem").read_text()
    (folder / "store.pem").write_text(both)
    return folder


@pytest.fixture(scope="module")
def secured(kafka_jars, keys, tmp_path_factory):
    """A broker with a listener for each way in, whose plain listener is the administrator's."""
    ports = {name: free_port() for name in ["PLAINTEXT", "CONTROLLER", *LISTENERS]}
    protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"} | LISTENERS
    settings = {
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "controller.quorum.voters": f"1@127.0.0.1:{ports['CONTROLLER']}",
        "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(keys / "store.pem"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(keys / "ca.pem"),
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl.plain.connections.max.reauth.ms": "4000",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:app;User:CN=app",
    }
    for name in ("sasl", "both"):
        settings[f"listener.name.{name}.plain.sasl.jaas.config"] = PLAIN
        settings[f"listener.name.{name}.scram-sha-256.sasl.jaas.config"] = SCRAM
        settings[f"listener.name.{name}.scram-sha-512.sasl.jaas.config"] = SCRAM
    broker = Broker(tmp_path_factory.mktemp("secured"), settings, ports["PLAINTEXT"])
    try:
        admin = Stream(broker.ready().address).admin
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            info = ScramCredentialInfo(mechanism, 4096)
            user = UserScramCredentialUpsertion("app", info, PASSWORD.encode())
            admin.alter_user_scram_credentials([user])["app"].result()
        yield {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    finally:
        broker.kill()


def way_in(secured, keys, stream, listener, mechanism="PLAIN", user="app"):
    protocol = LISTENERS[listener]
    flags = ["--brokers", secured[listener], "--name", stream.name, "--security-protocol", protocol]
    if protocol.endswith("SSL"):
        flags += ["--ssl-cafile", keys / "ca.pem"]
    if protocol.startswith("SASL"):
        flags += ["--sasl-mechanism", mechanism, "--sasl-username", user]
    if listener == "MUTUAL":
        flags += ["--ssl-certfile", keys / "app.pem", "--ssl-keyfile", keys / "app.key"]
    return flags


SECRETS = {"TAGSIM_SASL_PASSWORD": PASSWORD, "TAGSIM_SSL_PASSWORD": PASSWORD}


@pytest.mark.parametrize(
    "way", [["TLS"], ["MUTUAL"], ["BOTH"], ["SASL", "SCRAM-SHA-256"], ["BOTH", "SCRAM-SHA-512"]]
)
def test_documents_flow_and_no_secret_shows(secured, keys, serve, tmp_path, way):
    stream = Stream(secured["PLAINTEXT"])
    flags = way_in(secured, keys, stream, *way)
    run("send", write_lines(tmp_path / "in.jsonl", topical(1000)), *flags, env=SECRETS)
    service = serve(*flags, "--log-level", "debug", env=SECRETS).ready()
    assert len(stream.read("assignments", 1000)) == 1000
    assert PASSWORD not in service.log + service.get("/metrics") + str(service.get("/api/status"))


def test_the_stream_outlives_its_sasl_session(secured, keys, serve, tmp_path):
    stream = Stream(secured["PLAINTEXT"])
    (tmp_path / "password").write_text(f"{PASSWORD}\n")
    serve(*way_in(secured, keys, stream, "SASL"), "--sasl-password-file", "password").ready()
    for start in range(0, 3000, 1000):
        stream.produce(topical(1000, start=start))
        time.sleep(3)
    stream.drained()
    assert len(stream.read("assignments")) == 3000


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_a_wrong_password_is_named_and_not_shown(secured, keys, mechanism):
    flags = way_in(secured, keys, Stream(secured["PLAINTEXT"]), "BOTH", mechanism)
    error = run("serve", "--port", 0, *flags, env={"TAGSIM_SASL_PASSWORD": "guess"}, code=1).stderr
    assert "refused the SASL authentication" in error
    assert "guess" not in error


def test_an_unknown_authority_is_refused(secured):
    flags = ["--brokers", secured["TLS"], "--security-protocol", "SSL"]
    assert "not trusted" in run("serve", "--port", 0, *flags, code=1).stderr


def test_an_account_that_may_not_create_topics(secured, keys, serve):
    stream = Stream(secured["PLAINTEXT"])
    allowed = [
        (ResourceType.TOPIC, AclOperation.READ),
        (ResourceType.TOPIC, AclOperation.WRITE),
        (ResourceType.GROUP, AclOperation.READ),
        (ResourceType.TRANSACTIONAL_ID, AclOperation.WRITE),
    ]
    prefix = stream.name, ResourcePatternType.PREFIXED, "User:limited", "*"
    acls = [AclBinding(kind, *prefix, verb, AclPermissionType.ALLOW) for kind, verb in allowed]
    for made in stream.admin.create_acls(acls).values():
        made.result()
    service = serve(*way_in(secured, keys, stream, "BOTH", user="limited"), env=SECRETS)
    assert service.wait() == 1
    assert f"{stream.name}.state: 5 partitions" in service.log

    for topic in stream_topics(KafkaSettings(name=stream.name)):
        stream.create(topic.name.rpartition(".")[2], topic.partitions, **topic.configs)
    stream.produce(topical(1000))
    service.start().ready()
    assert len(stream.read("assignments", 1000)) == 1000
    assert service.stop() == 0
