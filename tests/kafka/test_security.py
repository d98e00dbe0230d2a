import json
import shutil
import subprocess
import time
from base64 import b64encode, urlsafe_b64encode
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl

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
from tests.support.processes import Broker, eventually, free_port, run, write_lines

PASSWORD = "correct-horse-battery"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_PLAINTEXT", "BOTH": "SASL_SSL"}
SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
# Without further settings, Kafka takes unsigned tokens and checks their times and scope.
OAUTH = (
    "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
    'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";'
)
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
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.both.oauthbearer.connections.max.reauth.ms": "60000",
        "listener.name.sasl.plain.connections.max.reauth.ms": "4000",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:app;User:CN=app",
    }
    for name in ("sasl", "both"):
        settings[f"listener.name.{name}.plain.sasl.jaas.config"] = PLAIN
        settings[f"listener.name.{name}.oauthbearer.sasl.jaas.config"] = OAUTH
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
        flags += ["--sasl-mechanism", mechanism]
    if protocol.startswith("SASL") and mechanism != "OAUTHBEARER":
        flags += ["--sasl-username", user]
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


def test_the_stream_outlives_its_sasl_session(secured, keys, embed, tmp_path):
    stream = Stream(secured["PLAINTEXT"])
    (tmp_path / "password").write_text(f"{PASSWORD}\n")
    embed(*way_in(secured, keys, stream, "SASL"), "--sasl-password-file", "password").ready()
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


def token(seconds, scope="kafka"):
    parts = {"alg": "none"}, {"sub": "app", "scope": scope, "exp": time.time() + seconds}
    encoded = (urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts)
    return "".join(f"{part.rstrip('=')}." for part in encoded)


@pytest.fixture
def issuer():
    """A token URL for the client `app`. Each token lasts four seconds longer than the last.

    A worker must get ready within one token's life, which takes longer on a busy machine.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            login = "Basic " + b64encode(f"app:{PASSWORD}".encode()).decode()
            known = self.headers["Authorization"] == login
            known &= form["grant_type"] == "client_credentials"
            self.send_response(503 if server.away else 200 if known else 401)
            self.end_headers()
            if known and not server.away:
                seconds = 4 * (len(server.issued) + 1)
                server.issued.append(fresh := token(seconds, form.get("scope", "")))
                self.wfile.write(
                    json.dumps({"access_token": fresh, "expires_in": seconds}).encode()
                )

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.issued, server.away = [], False
        url = f"http://127.0.0.1:{server.server_port}/token"
        server.flags = ["--oauth-token-url", url, "--oauth-client-id", "app"]
        Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_client_credentials_keep_the_stream_going_as_tokens_expire(secured, keys, serve, issuer):
    stream, issuer.away = Stream(secured["PLAINTEXT"]), True
    flags = [*way_in(secured, keys, stream, "BOTH", "OAUTHBEARER"), *issuer.flags]
    flags += ["--oauth-scope", "kafka", "--oauth-extension", "logicalCluster=one"]
    service = serve(*flags, "--log-level", "debug", env={"TAGSIM_OAUTH_CLIENT_SECRET": PASSWORD})
    eventually(lambda: "status 503" in service.log)
    issuer.away = False
    service.ready()
    issued = len(issuer.issued)
    stream.produce(topical(1000))
    eventually(lambda: len(issuer.issued) >= issued + 2)
    stream.produce(topical(1000, start=1000))
    assert len(stream.read("assignments", 2000)) == 2000
    assert not any(secret in service.log for secret in [PASSWORD, *issuer.issued])


def test_a_token_file_is_read_again(secured, keys, embed, tmp_path):
    stream, path = Stream(secured["PLAINTEXT"]), tmp_path / "token"
    path.touch()
    flags = way_in(secured, keys, stream, "BOTH", "OAUTHBEARER")
    service = embed(*flags, "--oauth-token-file", path)
    eventually(lambda: "holds no bearer token" in service.log)
    path.write_text(token(4) + "\n")
    eventually(lambda: stream.partitions("state"))
    path.write_text(token(600) + "\n")
    time.sleep(4)
    stream.produce(topical(1000))
    assert len(stream.read("assignments", 1000)) == 1000


@pytest.mark.parametrize(
    ("secret", "scope", "cause"),
    [("guess", "kafka", "refused the client app"), (PASSWORD, "other", "refused the SASL")],
)
def test_refused_oauth_is_named_and_not_shown(secured, keys, issuer, secret, scope, cause):
    flags = way_in(secured, keys, Stream(secured["PLAINTEXT"]), "BOTH", "OAUTHBEARER")
    flags += [*issuer.flags, "--oauth-scope", scope]
    env = {"TAGSIM_OAUTH_CLIENT_SECRET": secret}
    error = run("serve", "--port", 0, *flags, env=env, code=1).stderr
    assert cause in error
    assert not any(hidden in error for hidden in [secret, *issuer.issued])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"oauth_token_url": None}, "either"),
        ({"oauth_client_secret": None}, "TAGSIM_OAUTH_CLIENT_SECRET"),
        ({"oauth_token_url": "http://login.invalid"}, "https"),
        ({"oauth_extension": ("auth=x",)}, "NAME=VALUE"),
        ({"sasl_mechanism": "PLAIN"}, "OAUTHBEARER"),
        ({"security_protocol": "SSL"}, "SASL_SSL"),
    ],
)
def test_oauth_settings_that_cannot_work_or_would_leak(changes, cause):
    good = KafkaSettings(
        security_protocol="SASL_SSL",
        sasl_mechanism="OAUTHBEARER",
        oauth_token_url="https://login.invalid",
        oauth_client_id="app",
        oauth_client_secret=PASSWORD,
    )
    with pytest.raises(ValueError, match=cause):
        replace(good, **changes)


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
    assert all(answer["story"] for answer in stream.read("assignments", 1000))
    assert f"Story updates are off until a restart finds {stream.name}.stories" in service.log
    assert f"Revisions are off until a restart finds {stream.name}.revisions" in service.log
    assert service.stop() == 0
