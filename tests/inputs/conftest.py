from pathlib import Path

import pytest


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Writes a file into the working folder, so that places are short."""
    monkeypatch.chdir(tmp_path)

    def save(name, content):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save
