"""The metrics, the alerts and the dashboard, on real Prometheus."""

import json
import math
import re
import subprocess
import time
from enum import Enum
from typing import get_type_hints
from urllib.request import Request, urlopen

import pytest
import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Dashboard

from deploy.grafana.dashboard import dashboard_json
from tests.deploy.stack import PROMETHEUS
from tests.support.processes import ROOT, eventually

DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboards/tagsim.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if panel["type"] != "row"}
GROUPS = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
ALERTS = {rule["alert"]: rule["expr"] for group in GROUPS for rule in group["rules"]}
MANUAL = (ROOT / "docs/monitoring.md").read_text()


@pytest.fixture
def promtool(program):
    def run(*arguments, input=None):
        command = [program("promtool"), *arguments]
        done = subprocess.run(command, input=input, capture_output=True, text=True, cwd=PROMETHEUS)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def scrape(stack, token=None):
    """The metrics of each worker."""
    headers = {"Authorization": f"Bearer {token or stack.secret('tagsim/token')}"}
    for port in stack.ports.values():
        request = Request(f"http://127.0.0.1:{port}/metrics", headers=headers)
        with urlopen(request, timeout=30) as response:
            yield response.read().decode()


def drawn(stack, target):
    """The series that Grafana would draw for a query: those with a number in them."""
    promql = target["expr"].replace("$job", "tagsim").replace("$__rate_interval", "5m")
    window = {"start": time.time() - 5, "end": time.time(), "step": 1} if target["range"] else {}
    return [
        (series["metric"], value)
        for series in stack.query(promql, **window)
        if math.isfinite(value := float(series.get("values", [series.get("value")])[-1][1]))
    ]


def check_enums(value):
    """The SDK's loader drops unknown fields, but takes any word for a choice."""
    if isinstance(value, list):
        for item in value:
            check_enums(item)
    elif hasattr(value, "to_json"):
        for name, hint in get_type_hints(type(value)).items():
            field = getattr(value, name)
            for kind in getattr(hint, "__args__", [hint]):
                if isinstance(kind, type) and issubclass(kind, Enum) and field is not None:
                    kind(field)
            check_enums(field)


def test_promtool_passes_the_configuration_and_the_alerts(promtool):
    promtool("check", "config", "--syntax-only", "prometheus.yml")
    promtool("test", "rules", "alerts.test.yml")


def test_every_alert_has_a_test_that_fires_it_and_a_runbook_entry():
    tests = yaml.safe_load((PROMETHEUS / "alerts.test.yml").read_text())["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check["exp_alerts"]} == ALERTS.keys()
    assert set(re.findall(r"^### (Tagsim\w+)", MANUAL, re.MULTILINE)) == ALERTS.keys()


def test_the_dashboard_is_built_from_its_source():
    assert json.loads(dashboard_json()) == DASHBOARD


def test_the_dashboard_fits_grafana_s_schema():
    register_default_plugins()
    loaded = Dashboard.from_json(DASHBOARD)
    check_enums(loaded)
    assert json.loads(json.dumps(loaded, cls=JSONEncoder)) == DASHBOARD


def test_promtool_passes_the_metrics_of_both_roles(stack, promtool):
    for text in scrape(stack):
        promtool("check", "metrics", input=text)


def test_prometheus_gets_the_tags_because_it_sends_the_token(stack):
    assert eventually(lambda: stack.query("tagsim_cluster_size"))[0]["metric"]["label"]
    without = "".join(scrape(stack, token="wrong"))
    assert "tagsim_clusters " in without
    assert "label=" not in without


def test_the_manual_and_the_alerts_name_real_metrics(stack):
    text = "".join(scrape(stack))
    exported = set(re.findall(r"^# TYPE (tagsim_\w+)", text, re.MULTILINE))
    assert set(re.findall(r"`(tagsim_\w+)", MANUAL)) == exported
    assert set(re.findall(r"tagsim_\w+", " ".join(ALERTS.values()))) <= exported


def test_every_query_of_the_dashboard_draws_something(stack):
    for title, panel in PANELS.items():
        for target in panel["targets"]:
            print(title, target["expr"])
            for labels, _ in eventually(lambda target=target: drawn(stack, target)):
                assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= labels.keys()


def test_the_dashboard_counts_two_workers_and_one_stream(stack):
    def values(title):
        return sorted(value for _, value in drawn(stack, PANELS[title]["targets"][0]))

    eventually(lambda: values("Who learns") == [0, 1])
    assert (values("Ready workers"), values("Learners")) == ([2], [1])
    assert len(values("Model age")) == 2
    eventually(lambda: 5000 < values("Documents")[0] < 6000)
    assert stack.query("count(tagsim_live_documents) == 1")


def test_the_dashboard_s_stories_and_fit_are_in_range(stack):
    def first(title, target=0):
        return eventually(lambda: drawn(stack, PANELS[title]["targets"][target]))

    assert all(labels["label"] and trend >= 1.5 for labels, trend in first("Rising stories"))
    grown = [labels["story"] for labels, _ in first("How they grew")]
    assert len(grown) == len(set(grown))
    [(_, strays)], [(_, median)] = first("Documents that fit nothing"), first("Confidence")
    assert 0 <= strays < 0.2 < median <= 1


def test_a_healthy_stack_raises_no_alert(stack):
    def rules():
        return [rule for group in stack.ask("rules")["groups"] for rule in group["rules"]]

    healthy = dict.fromkeys(ALERTS, ("ok", "inactive"))
    eventually(
        lambda: {rule["name"]: (rule["health"], rule["state"]) for rule in rules()} == healthy
    )
