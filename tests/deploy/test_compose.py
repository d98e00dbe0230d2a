"""The compose file and the image, as far as they can be checked without Docker."""

import json
import re
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
import yaml

from tests.deploy.stack import DOCKERFILE, PROMETHEUS, Stack
from tests.support.processes import ROOT, eventually


def test_ports_are_published_on_loopback_only(compose):
    ports = [port for service in compose.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert "ports" not in compose["worker"], "its replicas would fight over the port"


def test_images_are_pinned_and_servers_are_checked(compose):
    pulled = [service["image"] for service in compose.values() if "build" not in service]
    for image in pulled + re.findall(r"^FROM (\S+)", DOCKERFILE, re.MULTILINE):
        assert re.search(r":v?\d+\.\d+\.\d+", image)
    assert {name for name in compose if "healthcheck" not in compose[name]} == {"feeder", "secrets"}


def test_the_broker_is_the_version_that_the_tests_run(compose):
    version = compose["kafka"]["image"].partition(":")[2]
    assert f"<version>{version}</version>" in (ROOT / "deploy/kafka/pom.xml").read_text()


def test_the_image_is_not_root_and_its_context_has_what_it_installs():
    assert re.findall(r"^USER (\d+)", DOCKERFILE, re.MULTILINE)[-1] != "0"
    admitted = re.findall(r"^!([\w.]+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert set(re.findall(r"/source/(\S+)", DOCKERFILE)) <= set(admitted)
    assert [name for name in admitted if not (ROOT / name).exists()] == []


def test_the_mounted_configurations_fit_together(compose):
    binds = {
        volume["target"]: Path(volume["source"])
        for service in compose.values()
        for volume in service.get("volumes", [])
        if volume["type"] == "bind"
    }

    def provisioned(kind):
        [file] = binds[f"/etc/grafana/provisioning/{kind}"].iterdir()
        return yaml.safe_load(file.read_text())

    home = Path(compose["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert provisioned("dashboards")["providers"][0]["options"]["path"] == str(home.parent)
    assert (binds[str(home.parent)] / home.name).is_file()
    port = compose["prometheus"]["ports"][0]["target"]
    assert provisioned("datasources")["datasources"][0]["url"] == f"http://prometheus:{port}"

    assert binds["/etc/prometheus"] == PROMETHEUS
    [job] = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())["scrape_configs"]
    [discovery] = job["dns_sd_configs"]
    for worker in (compose["tagsim"], compose["worker"]):
        assert worker["networks"]["default"]["aliases"] == discovery["names"]
        assert worker["environment"]["TAGSIM_PORT"] == str(discovery["port"])


def test_secrets_are_made_up_once_unless_they_are_given(compose, tmp_path):
    stack = Stack(compose, "", tmp_path)

    def secrets(**given):
        assert stack.start("secrets", **given).wait(60) == 0
        return stack.secret("tagsim/token"), stack.secret("grafana/password")

    token, password = secrets()
    assert token != password
    assert min(len(token), len(password)) >= 32
    assert secrets() == (token, password)
    assert secrets(TAGSIM_TOKEN="-n $mine\\n") == ("-n $mine\\n", password)


def test_the_feeder_fills_both_workers_which_ask_for_the_token(stack):
    def status(worker, **headers):
        url = f"http://127.0.0.1:{stack.ports[worker]}/api/status"
        with urlopen(Request(url, headers=headers), timeout=30) as response:
            return json.load(response)

    bearer = f"Bearer {stack.secret('tagsim/token')}"
    for worker in stack.ports:
        eventually(lambda w=worker: status(w, Authorization=bearer)["documents"] > 5000)
        with pytest.raises(HTTPError, match="401"):
            status(worker)


def test_the_health_check_tells_a_worker_from_none(stack):
    _, *command = stack.services["tagsim"]["healthcheck"]["test"]
    assert stack.start("tagsim", command).wait(60) == 0
    assert stack.start("tagsim", [word.replace("readyz", "none") for word in command]).wait(60) != 0
