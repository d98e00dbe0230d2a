"""The bytes of stored values, and estimators that were saved or pickled."""

import json
import pickle
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pytest

from tagsim_core import TagSetKMeans
from tagsim_core.learner import Learner
from tagsim_core.learner_state import LearnerState
from tagsim_core.model import Model
from tagsim_core.options import Options
from tagsim_core.river_clusterer import TagSetClusterer
from tagsim_core.storage import codec, records
from tests.support.topics import planted

RELEASED = Path(__file__).parent / "fixtures"


class Box(msgspec.Struct):
    array: np.ndarray


def test_every_changed_byte_is_noticed():
    data = bytes(codec.encode(Box(np.arange(20)), Box))
    for place in range(len(data)):
        with pytest.raises(codec.FormatError):
            codec.decode(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :], Box, Box)


@pytest.mark.parametrize(
    "values", [[], [0], [-1, 127], [128], [-129], [2**31], [-(2**63), 2**63 - 1]]
)
def test_narrowed_integers_come_back_whole(values):
    decoded = codec.decode(codec.encode(Box(np.array(values, np.int64)), Box), Box, Box).array
    assert (decoded.dtype, decoded.tolist()) == (np.int64, values)


def test_an_array_of_objects_is_never_built():
    data = codec.encode({"array": ("|O", "|O", (1,), b"12345678")}, dict)
    with pytest.raises(codec.FormatError, match="other than numbers"):
        codec.decode(data, Box, Box)


def test_a_new_field_in_the_program_changes_nothing_that_is_stored():
    @dataclass(frozen=True, eq=False)
    class LaterModel(Model):
        added: str = "default"

    @dataclass(frozen=True)
    class LaterState(LearnerState):
        model: LaterModel

    data = codec.encode(Learner(Options()).freeze()(), records.SnapshotRecord)
    later = codec.decode(data, records.SnapshotRecord, LaterState)
    assert later.model.added == "default"
    assert codec.encode(later, records.SnapshotRecord) == data


def test_a_pickle_holds_the_saved_bytes_and_names_one_class(tmp_path):
    tag_sets, _ = planted(3, 500)
    model = TagSetKMeans(k=np.int64(3), half_life=np.float32(900)).learn_many(tag_sets)
    model.save(tmp_path / "saved")
    pickled = pickle.dumps(model)
    assert (tmp_path / "saved").read_bytes() in pickled
    assert pickled.count(b"tagsim_core") == 1
    assert pickle.loads(pickle.dumps(model.model)).profiles == model.model.profiles
    for copy in pickle.loads(pickled), TagSetKMeans.load(tmp_path / "saved"):
        assert copy.predict_many(tag_sets) == model.predict_many(tag_sets)
        assert (copy.labels, copy.options) == (model.labels, model.options)


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("*/*.pickle")), ids=lambda path: f"{path.parent.name}-{path.name}"
)
def test_a_pickle_of_the_release_loads_whole(path):
    expected = json.loads((path.parent / f"{path.name.split('.')[0]}.answers.json").read_text())
    kind = TagSetClusterer if "clusterer" in path.name else TagSetKMeans
    model = kind.load(path) if path.parent.name == "v2" else pickle.loads(path.read_bytes())
    for copy in model, pickle.loads(pickle.dumps(model)):
        assert {str(id): label for id, label in copy.labels.items()} == expected["labels"]
        found = [copy.predict_one(dict.fromkeys(tags, True)) for tags in expected["probes"]]
        assert found == expected["clusters"]
    model.learn_one({"bread0": True})


def test_a_pickle_of_anything_else_runs_no_code(tmp_path):
    class Hostile:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    for content in pickle.dumps(Hostile()), pickle.dumps([1, 2]), b"id,tags\n", b"":
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(ValueError, match="neither a saved nor a pickled estimator"):
            TagSetKMeans.load(tmp_path / "file")
    assert not (tmp_path / "ran").exists()
