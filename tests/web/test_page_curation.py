"""Naming, pinning, merging, ignoring and aliasing on the live page, and undoing each."""

import pytest
from playwright.sync_api import expect

from tests.support.documents import topical
from tests.web.pages import MARKUP, section

NOTHING = {"names": [], "pins": [], "merges": [], "rules": []}


@pytest.fixture
def service(embed):
    service = embed("--k", 3).ready()
    spellings = [{"tags": ["bread1", tag]} for tag in ["sourdough"] * 30 + ["sour-dough"] * 10]
    service.post("/api/documents", topical(600) + spellings)
    return service


def press(page, name, within="#inspector"):
    page.locator(within).get_by_role("button", name=name, exact=True).first.click()


def undo(page):
    press(page, "Undo", "#toast")
    expect(page.locator("#toast")).to_contain_text("Undone.")


def test_a_cluster_is_named_pinned_and_merged(visit, service):
    page = visit(service.url)
    page.locator(".disc[aria-label*=bread]").click()
    press(page, "Rename…")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".subject")).to_have_text(MARKUP)
    expect(page.locator(".disc[aria-label*=onerror]")).to_be_visible()
    undo(page)
    expect(page.locator(".subject")).to_contain_text("bread")

    press(page, "Pin")
    expect(page.locator(".kind")).to_contain_text("pinned")
    press(page, "Merge…")
    press(page, "Merge into it")
    expect(page.locator("#toast")).to_contain_text("is pinned: unpin it")
    press(page, "Unpin")
    expect(page.locator("#toast")).to_contain_text("Unpinned.")

    press(page, "Merge…")
    press(page, "Merge into it")
    expect(page.locator(".disc")).to_have_count(2)
    expect(page.locator(".kind")).to_contain_text("was merged into")
    undo(page)
    expect(page.locator(".disc")).to_have_count(3)
    expect(page.locator(".subject")).to_contain_text("bread")
    assert service.get("/api/curation") == NOTHING


def test_a_whole_name_opens_its_cluster_before_tags_that_hold_it(visit, service):
    page = visit(service.url)
    page.locator(".disc[aria-label*=guitar]").click()
    press(page, "Rename…")
    page.get_by_label("Name", exact=True).fill("Guitar")
    page.keyboard.press("Enter")
    expect(page.locator(".subject")).to_have_text("Guitar")
    page.fill("#find", "guitar")
    expect(section(page, "Tags").locator(".row").first).to_contain_text("guitar")
    page.keyboard.press("Enter")
    expect(page.locator(".kind")).to_contain_text("Cluster")


def test_a_tag_is_ignored_and_aliased_and_edits_are_listed(visit, service):
    page = visit(f"{service.url}/#tag=guitar1")
    press(page, "Ignore")
    expect(page.locator("#inspector")).to_contain_text("“guitar1” is ignored.")
    undo(page)
    press(page, "Alias…")
    page.get_by_label("The tag to read it as").fill("guitar2")
    press(page, "Save")
    expect(page.locator("#inspector")).to_contain_text("is read as “guitar2”")

    page.goto(f"{service.url}/#list=edits")
    expect(section(page, "Proposed")).to_contain_text("sour-doughmay be the same as “sourdough”")
    section(page, "Proposed").locator("li", has_text="sour-dough").get_by_role("button").click()
    rules = section(page, "Tag rules").locator(".row")
    expect(rules).to_contain_text(["guitar1read as", "sour-doughread as"])
    assert service.get("/api/tags/sourdough")["documents"] == 40
    for left in (1, 0):
        press(page, "Undo")
        expect(rules).to_have_count(left)
    assert service.get("/api/curation") == NOTHING
