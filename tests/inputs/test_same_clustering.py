"""The same corpus clusters alike in every form, through the real command."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from tagsim.cli import main
from tests.inputs.forms import FORMS, corpus
from tests.inputs.reading import json_lines

RECORDS = corpus(600)


def assignments(path, options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    output = Path(f"{path}.out")
    result = CliRunner().invoke(main, ["cluster", str(path), "--k=3", "-o", str(output), *flags])
    assert result.exit_code == 0, result.output
    return list(map(json.loads, output.read_text().splitlines()))


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "posts.jsonl"
    path.write_text(json_lines(RECORDS))
    found = assignments(path, {})
    assert len({assignment["cluster"] for assignment in found}) == 3
    return found


@pytest.mark.parametrize("form", FORMS)
def test_each_form_clusters_like_clean_json_lines(save, clean, form):
    write, options = FORMS[form]
    assert assignments(save("file", write(RECORDS)), options) == clean
