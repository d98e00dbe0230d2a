"""The live page of two workers, on a broker that comes late, goes away and comes back."""

from playwright.sync_api import expect

from tests.kafka.test_recovery import SHORT_SESSIONS
from tests.kafka.test_workers import roles
from tests.support.documents import topical
from tests.support.kafka import Stream
from tests.support.processes import Broker, eventually, free_port, rigged
from tests.web.pages import section

# A broker takes long to start on a busy machine.
PATIENT = {"timeout": 90_000}


def test_both_workers_pages_start_agree_and_recover(visit, serve, kafka_jars, tmp_path):
    port = free_port()
    stream = Stream(f"127.0.0.1:{port}")
    workers = [serve(*stream.arguments, launcher=rigged(SHORT_SESSIONS)) for _ in range(2)]
    eventually(lambda: all(worker.status_of("/healthz") for worker in workers))
    pages = {worker: visit(worker.url) for worker in workers}

    def all_say(place, text):
        for page in pages.values():
            expect(page.locator(place)).to_contain_text(text, **PATIENT)

    all_say("#connection", "Starting")
    broker = Broker(tmp_path / "kafka", {"group.min.session.timeout.ms": "1000"}, port)
    try:
        broker.ready()
        eventually(lambda: roles(workers) == ["following", "learning"])
        all_say("#blank", "No clusters yet")
        stream.produce(documents := topical(1200))
        all_say("#totals", "1,200")
        bread = sum("bread1" in document["tags"] for document in documents)
        for page in pages.values():
            page.fill("#find", "bread1")
            page.keyboard.press("Enter")
            expect(page.locator(".facts div").first).to_have_text(f"documents{bread}")
            section(page, "Its cluster").locator(".row").click()
            expect(section(page, "Newest").locator(".row")).to_contain_text(["bread"] * 5)

        broker.stop(60)
        all_say("#connection", "Recovering")
        all_say(".subject", "bread")
        broker.start().ready()
        all_say("#connection", "Live")

        eventually(lambda: roles(workers) == ["following", "learning"])
        [learner] = [one for one in workers if one.get("/api/status")["role"] == "learning"]
        learner.kill()
        expect(pages[learner].locator("#connection")).to_have_text("Offline")
        stream.produce(topical(300, start=1200))
        learner.start()
        all_say("#totals", "1,500")
        all_say("#connection", "Live")
        all_say(".subject", "bread")
    finally:
        broker.kill()
