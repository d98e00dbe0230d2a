"""The live page in headless Chromium."""

import re
import shutil
from itertools import combinations
from math import dist
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.documents import topical
from tests.support.processes import Service

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
MARKUP = "<img src=x onerror=alert(1)>"
AWKWARD = ["a/b?c#d&e=%41+", "..", "שלום", "x" * 90]
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
DISCS = """discs => discs.map(disc => {
    const { x, y, width } = disc.getBoundingClientRect();
    return [x + width / 2, y + width / 2, width / 2];
})"""

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(require):
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    require(program, "Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture(scope="module")
def service(browser, tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("page"), "--k", 4)
    hostile = [{"id": f"<b>{n}</b>", "tags": [MARKUP, AWKWARD[n % 4]]} for n in range(120)]
    try:
        service.ready().post("/api/documents", topical(600) + hostile)
        yield service
    finally:
        service.kill()


@pytest.fixture
def visit(browser):
    """Opens pages, and fails the test on an exception, a policy breach or an outside request."""
    contexts, faults = [], []

    def open_page(url, routes=None, **settings):
        contexts.append(browser.new_context(reduced_motion="reduce", **settings))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: "127.0.0.1:" in r.url or faults.append(r.url))
        for pattern, handler in (routes or {}).items():
            page.route(pattern, handler)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def answer(json, status=200):
    return lambda route: route.fulfill(json=json, status=status)


def made_up(clusters, model=1, events=()):
    """Routes for a service whose clusters have these sizes and trends, in a crowded row."""
    listed = [
        {"cluster": id, "label": f"tag{id}", "size": size, "weight": size, "trend": trend}
        | {"tags": [{"tag": f"tag{id}", "weight": 1}]}
        for id, (size, trend) in enumerate(clusters)
    ]
    places = [
        {"cluster": id, "x": id / len(listed), "y": id * 0.618 % 1, "near": []}
        for id in range(len(listed))
    ]
    status = {"ready": True, "documents": 1, "clusters": len(listed), "tags": 1, "model": model}
    return {
        "**/api/status": answer(status),
        "**/api/clusters": answer(sorted(listed, key=lambda cluster: -cluster["size"])),
        "**/api/map": answer({"model": model, "places": places}),
        "**/api/events": answer(list(events)),
    }


def test_from_a_cluster_to_a_tag_to_its_neighbour_and_back(visit, service):
    page = visit(service.url)
    details = page.locator("#inspector")
    expect(page.locator(".disc")).to_have_count(4)
    expect(page.locator("#totals")).to_contain_text("720")
    page.locator(".disc[aria-label*=bread]").click()
    expect(details.locator(".document").first).to_contain_text(re.compile(r"d\d+.*bread"))
    details.locator("a[href^='#tag=']").first.click()
    expect(details).to_contain_text("Neighbours")
    expect(details.locator("a[href^='#tag=bread']")).to_have_count(7)
    expect(page.locator(".disc:not(.dim)")).to_have_attribute("aria-label", re.compile("bread"))
    page.go_back()
    expect(details).to_contain_text("Recent documents")


def test_markup_stays_text_everywhere(visit, service):
    page = visit(service.url)
    page.locator(".disc[aria-label*=onerror]").hover()
    for place in ("#tip", "#changes", "#inspector"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("#map")).to_contain_text("<img")
    page.locator(".disc[aria-label*=onerror]").click()
    expect(page.locator(".document").first).to_contain_text("<b>119</b>")
    page.fill("#trial-tags", AWKWARD[0])
    expect(page.locator("#verdict .row")).to_contain_text(MARKUP)
    expect(page.locator("main img, main b")).to_have_count(0)


def test_awkward_tags_can_be_looked_up(visit, service):
    page = visit(service.url)
    for tag in AWKWARD:
        page.goto(f"{service.url}/#{urlencode({'tag': tag})}")
        expect(page.locator(".subject")).to_have_text(tag)
        expect(page.locator("#inspector a[href^='#tag=']").first).to_contain_text(MARKUP)
    for fragment, words in [("tag=unheard", "No document holds"), ("cluster=99", "No cluster has")]:
        page.goto(f"{service.url}/#{fragment}")
        expect(page.locator("#inspector")).to_contain_text(words)


def test_trying_a_tag_set(visit, service):
    page = visit(service.url)
    page.fill("#trial-tags", "guitar1, guitar2")
    expect(page.locator("#verdict .row")).to_contain_text("guitar")
    expect(page.locator(".disc[aria-current]")).to_have_attribute(
        "aria-label", re.compile("guitar")
    )
    page.locator("#verdict button").first.click()
    expect(page.locator("#trial-tags")).to_have_value(re.compile(r"guitar1, guitar2, guitar\d"))
    page.fill("#trial-tags", "unheard")
    expect(page.locator("#verdict")).to_contain_text("No cluster fits")


def test_the_keyboard_finds_opens_and_closes(visit, service):
    page = visit(service.url)
    press = page.keyboard.press
    expect(page.locator(".disc")).to_have_count(4)
    press("/")
    page.keyboard.type("PYTH")
    expect(page.locator("#inspector .row")).to_have_count(1)
    press("Tab")
    first, reached = page.locator(".disc:focus").get_attribute("href"), set()
    for key in ("ArrowLeft", "ArrowUp", "ArrowRight", "ArrowDown"):
        press(key)
        reached.add(page.locator(".disc:focus").get_attribute("href"))
    assert reached - {first}
    press("Enter")
    expect(page.locator(".disc:focus")).to_have_attribute("aria-current", "true")
    press("Escape")
    expect(page.locator(".subject")).to_have_count(0)
    press("Tab")
    expect(page.locator("#zoom-in")).to_be_focused()


def test_focus_stays_on_a_row_that_moves_and_near_one_that_goes(visit, service):
    page = visit(service.url, made_up([(30, 1), (20, 1), (10, 1)]))
    rows = page.locator("#inspector .row")
    rows.nth(1).focus()
    page.keyboard.press("ArrowDown")
    for pattern, handler in made_up([(30, 1), (20, 1), (99, 1)]).items():
        page.route(pattern, handler)
    expect(rows).to_have_text(["tag299", "tag030", "tag120"])
    expect(rows.first).to_be_focused()
    for pattern, handler in made_up([(30, 1), (20, 1)], model=2).items():
        page.route(pattern, handler)
    expect(page.locator("#inspector")).to_be_focused()


def test_trends_and_changes(visit, service):
    events = [
        {"event": "merged", "cluster": 7, "label": "seven", "into": 1},
        {"event": "split", "cluster": 2, "label": "two", "from": 0},
        {"event": "retired", "cluster": 5, "label": "five"},
    ]
    dated = [event | {"time": "2020-01-01T00:00:00Z"} for event in events]
    page = visit(service.url, made_up([(30, 1.5), (20, 1), (10, 3)], events=dated))
    expect(page.locator("#trending .row")).to_have_text(["tag23.0×", "tag01.5×"])
    expect(page.locator(".disc.hot")).to_have_count(2)
    wanted = [r"merged.*ago.*into tag1", r"split.*from tag0", r"retiredfive\d+ d ago$"]
    expect(page.locator("#changes .row")).to_have_text(list(map(re.compile, wanted)))


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desk", "phone"])
def test_500_discs_fit_without_overlapping(visit, service, device):
    page = visit(service.url, made_up([(9000 // (n + 5), 1) for n in range(500)]), **device)
    expect(page.locator(".disc")).to_have_count(500)
    discs, stage = page.locator(".disc").evaluate_all(DISCS), page.locator("#map").bounding_box()
    assert all(dist(a[:2], b[:2]) > a[2] + b[2] - 2 for a, b in combinations(discs, 2))
    assert all(0 < x - stage["x"] < stage["width"] for x, _, _ in discs)
    assert all(0 < y - stage["y"] < stage["height"] for _, y, _ in discs)
    page.click("#zoom-in")
    expect(page.locator("#map")).to_have_class("zoomed")
    assert page.locator(".disc").evaluate_all(DISCS)[0][2] > 1.5 * discs[0][2]


def test_a_dark_phone_shows_what_is_tapped_and_never_scrolls_sideways(visit, service):
    page = visit(service.url, color_scheme="dark", **PHONE)
    page.locator(".disc[aria-label*=onerror]").tap()
    expect(page.locator(".subject")).to_be_in_viewport()
    expect(page.locator("#inspector")).to_contain_text(AWKWARD[-1])
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", background))) < 50


def test_a_service_that_starts_fills_and_goes_away(visit, serve):
    service = serve().ready()
    page = visit(service.url, {"**/api/clusters": answer({"error": "not loaded yet"}, 503)})
    expect(page.locator("#connection")).to_have_text("Starting")
    expect(page.locator("#notice")).to_contain_text("Not loaded yet.")
    page.unroute_all()
    expect(page.locator("#blank")).to_contain_text(f"tagsim send - --url {service.url}")
    expect(page.locator("#notice")).to_be_empty()
    service.post("/api/documents", topical(300))
    expect(page.locator(".disc").first).to_be_visible()
    expect(page.locator("#blank")).to_be_empty()
    service.kill()
    expect(page.locator("#connection")).to_have_text("Offline")
    expect(page.locator(".disc").first).to_be_visible()


def test_it_works_under_a_proxy_s_prefix(visit, service):
    def proxy(route):
        _, prefixed, path = route.request.url.partition("/tools/tagsim/")
        if not prefixed:
            return route.abort()
        return route.fulfill(response=route.fetch(url=f"{service.url}/{path}"))

    page = visit(f"{service.url}/tools/tagsim/", {"**/*": proxy})
    expect(page.locator(".disc")).to_have_count(4)
    page.unroute_all(behavior="ignoreErrors")


def test_the_token_is_the_password(visit, serve):
    service = serve(env={"TAGSIM_TOKEN": "sesame"}).ready()
    typed = visit(service.url, http_credentials={"username": "me", "password": "sesame"})
    in_url = visit(service.url.replace("//", "//me:sesame@"))
    for page in (typed, in_url):
        expect(page.locator("#connection")).to_have_text("Live")
