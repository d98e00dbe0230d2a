"""`tagsim report`, opened in a browser as a file."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.documents import topical
from tests.support.processes import eventually, run, write_lines
from tests.web.pages import KEEP, MARKUP, articles, section

TITLE = f"May </title></script><!--{MARKUP}"
TAGS = ["</script>", "<!--", MARKUP, "..", "volcano/history", "100% (é)'"]
DOCUMENTS = [
    *(one | {"time": "2024-04-30T10:00:00Z"} for one in topical(600)),
    *({"id": n, "tags": TAGS, "time": "2024-04-30", "Quelle": "x" * 9000} for n in range(50)),
    *articles(),
]


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    run("cluster", write_lines(folder / "in.jsonl", DOCUMENTS), "--state", folder / "state", *KEEP)
    return folder / "state"


def test_a_report_holds_the_page_s_views_and_asks_for_nothing(visit, state, tmp_path):
    run("report", "--state", state, "-o", file := tmp_path / "report.html", "--title", TITLE)
    assert str(state) not in (text := file.read_text("utf-8"))
    assert max(map(len, re.findall("x+", text))) == 2000
    page, requests = visit("data:,"), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    expect(page.locator("h1")).to_have_text(TITLE)
    expect(page.locator("#totals")).to_contain_text("710")
    expect(page.locator(".disc")).to_have_count(5)
    expect(page.locator("#catalogue")).to_contain_text("</script>")
    expect(page.locator("#trending")).to_contain_text(re.compile("volcano.*May 2024"))
    expect(page.locator("#catalogue h2").last).to_contain_text("What rose, by day")
    cards = page.locator("#catalogue article:has(.chart)")
    expect(cards).to_have_count(5)
    expect(cards.locator(".row")).to_have_count(25)

    page.locator(".disc[aria-label*=eruption]").click()
    expect(page.locator("#inspector .chart title")).to_have_count(3)
    expect(page.locator("button:visible")).to_have_text(["+", "−"])
    section(page, "Stories").locator(".row").click()
    expect(page.locator("#inspector .kind")).to_have_text("Story")
    section(page, "Typical").locator(".row").first.click()
    expect(page.locator(".subject")).to_contain_text(f"</script>{MARKUP}")
    page.fill("#find", "#LAVA")
    page.keyboard.press("Enter")
    expect(section(page, "Goes with").locator(".row")).to_have_count(2)
    for tag in TAGS:
        page.goto(f"{file.as_uri()}#{urlencode({'tag': tag})}")
        expect(page.locator(".subject")).to_have_text(tag)
        expect(page.locator(".facts dd").first).to_have_text("50")
    expect(page.locator("img")).to_have_count(1)
    targets = page.locator("a[target]").evaluate_all("links => links.map(link => link.href)")
    assert targets
    assert all(target.startswith("https://example.org/") for target in targets)
    assert {url for url in requests if not url.startswith("data:")} == {file.as_uri()}


@pytest.mark.parametrize("documents", [[], topical(300)], ids=["empty", "filled"])
def test_a_report_of_a_running_service(visit, embed, tmp_path, documents):
    service = embed("--k", 3).ready()
    service.post("/api/documents", documents)
    run("report", "--url", service.url, "-o", file := tmp_path / "report.html")
    page = visit(file.as_uri())
    expect(page.locator("#totals dd").first).to_have_text(str(len(documents)))
    expect(page.locator(".disc")).to_have_count(len(service.get("/api/clusters")))
    expect(page.locator(".now-card")).to_be_hidden()


def test_a_week_is_not_told_as_a_day(visit, embed, tmp_path):
    service = embed("--k", 4).ready()
    service.post("/api/documents", [one | {"time": "2024-01-10"} for one in topical(300)])
    service.post("/api/documents", articles())
    eventually(lambda: service.get("/api/documents/a%2F0")["cluster"] is not None)
    run("report", "--url", service.url, "-o", file := tmp_path / "report.html")
    expect(visit(file.as_uri()).locator("#trending")).to_contain_text("Week of 29 Apr 2024: 60 d")


def test_a_failed_report_changes_no_file(state, tmp_path):
    assert "state folder" in run("report", "--state", state, "-o", state / "x.html", code=2).stderr
    assert ".html" in run("report", "--state", state, "-o", tmp_path / "x.pdf", code=2).stderr
    (file := tmp_path / "report.html").write_text("old")
    run("report", "--state", tmp_path / "none", "-o", file, code=1)
    assert file.read_text() == "old"
