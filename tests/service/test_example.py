"""Runs docs/example.md as it is written."""

import re
import shlex
import subprocess
from collections import Counter

from tests.support.processes import ROOT, TAGSIM, environment
from tests.support.tables import read


def blocks(language):
    page = (ROOT / "docs/example.md").read_text()
    return "".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))


def test_the_worked_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = f'tagsim() {{ {shlex.join(TAGSIM)} "$@"; }}\n{blocks("sh")}'
    subprocess.run(["sh", "-ec", script], env=environment(), check=True)
    exec(blocks("python"), notebook := {})

    labelled, clusters, new = (read(tmp_path / f"{n}.csv") for n in ("labelled", "clusters", "new"))
    assert len(labelled) == 800
    sizes = Counter(row["label"] for row in labelled if row["cluster"])
    assert sizes == {cluster["label"]: int(cluster["size"]) for cluster in clusters}
    games = Counter(row["label"] for row in labelled if row["section"] == "games")
    assert "game" in games.most_common(1)[0][0]
    assert [int(row["cluster"] or -1) for row in new] == notebook["new"]["cluster"].tolist()
    assert set(notebook["clusters"]["label"]) == set(sizes)
    report = (tmp_path / "report.html").read_text("utf-8")
    assert all(f'"label":"{label}","size":{size},' in report for label, size in sizes.items())
    assert '"section":"games"' in report
    assert notebook["alike"]["section"].notna().sum() == 10
