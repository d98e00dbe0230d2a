"""Words and an encoder on several workers."""

from tests.kafka.test_workers import group_of
from tests.service.test_views import NEW, RECORDS, TEXT, clusters
from tests.support.processes import eventually


def test_a_follower_places_words_and_new_tags_as_the_learner_does(stream, embed, minilm, encoded):
    learner, follower = group_of(2, stream, embed, "--k", 3, *TEXT, "--encoder", minilm)
    topics = clusters(learner.post("/api/documents", RECORDS))[:3]
    assert len(set(topics)) == 3
    eventually(lambda: follower.get("/api/status")["model"])
    again = [record | {"id": f"again {record['id']}"} for record in RECORDS[:60] + NEW]
    assert clusters(follower.post("/api/assign", again)) == topics * 21
    stream.produce(again)
    answers = {one["id"]: one["cluster"] for one in stream.read("assignments", 663)}
    assert [answers[record["id"]] for record in again] == topics * 21
    assert {name.partition("_")[0] for _, name in encoded} == {"asyncio", "encoder"}
