"""The manifests, as kubectl renders them."""

import subprocess

import kubernetes_validate
import pytest
import yaml

from tagsim.kafka.settings import KafkaSettings
from tagsim.service.process import DEADLINE_SECONDS
from tagsim.service.settings import ServiceSettings
from tests.support.processes import ROOT


@pytest.fixture(scope="module")
def manifests(program):
    command = [program("kubectl"), "kustomize", ROOT / "deploy/kubernetes"]
    return list(yaml.safe_load_all(subprocess.check_output(command, text=True)))


def of_kind(manifests, kind):
    return [manifest for manifest in manifests if manifest["kind"] == kind]


@pytest.mark.parametrize("version", ["1.31", "1.35"])
def test_they_fit_the_schema(manifests, version):
    used = {kubernetes_validate.validate(each, version, strict=True) for each in manifests}
    assert used == {version}


def test_they_fit_each_other_and_the_service(manifests):
    [deployment] = of_kind(manifests, "Deployment")
    template = deployment["spec"]["template"]
    pod, labels = template["spec"], template["metadata"]["labels"]
    assert [each["spec"]["selector"] for each in of_kind(manifests, "Service")] == [labels] * 2
    assert pod["containers"][0]["ports"][0]["containerPort"] == ServiceSettings.port
    assert 1 < deployment["spec"]["replicas"] <= KafkaSettings.partitions
    assert pod["terminationGracePeriodSeconds"] > DEADLINE_SECONDS
    assert pod["enableServiceLinks"] is False


def test_the_container_s_command_passes_its_probes(manifests, serve, broker, tmp_path):
    [container] = of_kind(manifests, "Deployment")[0]["spec"]["template"]["spec"]["containers"]
    (tmp_path / "token").write_text("sesame")
    local = {"0.0.0.0": "127.0.0.1", "/secrets/token": tmp_path / "token"}
    command, *arguments = [local.get(word, word) for word in container["args"]]
    variables = of_kind(manifests, "ConfigMap")[0]["data"]
    variables = variables | {"TAGSIM_BROKERS": broker.address, "TAGSIM_NAME": "kubernetes"}
    assert command == "serve"
    service = serve(*arguments, env=variables).ready()
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert service.status_of(container[probe]["httpGet"]["path"]) == 200
    assert service.status_of("/api/status") == 401
