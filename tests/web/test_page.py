"""The live page in headless Chromium."""

import re
from itertools import combinations
from math import dist
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.documents import topical
from tests.support.processes import Service
from tests.web.pages import KEEP, MARKUP, PHONE, articles, section

AWKWARD = ["a/b?c#d&e=%41+", "..", "שלום", "two\nlines", "x" * 90]
DISCS = """discs => discs.map(disc => {
    const { x, y, width } = disc.getBoundingClientRect();
    return [x + width / 2, y + width / 2, width / 2];
})"""


@pytest.fixture(scope="module")
def service(browser, tmp_path_factory):
    service = Service(
        tmp_path_factory.mktemp("page"), "--k", 5, "--stories", "--half-life", 2000, *KEEP
    )
    hostile = [{"id": f"<b>{n}</b>", "tags": [MARKUP, AWKWARD[n % 5]]} for n in range(120)]
    try:
        service.ready().post("/api/documents", articles() + topical(600) + hostile + [{"tags": []}])
        yield service
    finally:
        service.kill()


def answer(json, status=200):
    return lambda route: route.fulfill(json=json, status=status)


def made_up(clusters, model=1, events=(), label="tag{}"):
    """Routes for a service whose clusters have these sizes and trends, in a crowded row."""
    listed = [
        {"cluster": id, "label": label.format(id), "size": size, "weight": size, "trend": trend}
        | {"tags": [{"tag": f"tag{id}", "weight": 1}]}
        for id, (size, trend) in enumerate(clusters)
    ]
    places = [
        {"cluster": id, "x": id / len(listed), "y": id * 0.618 % 1, "near": []}
        for id in range(len(listed))
    ]
    return {
        "**/api/status": answer({"ready": True, "model": model}),
        "**/api/clusters": answer(sorted(listed, key=lambda cluster: -cluster["size"])),
        "**/api/map": answer({"model": model, "places": places}),
        "**/api/tree": answer([{"label": f"group{n}", "clusters": listed[n::2]} for n in (0, 1)]),
        "**/api/events": answer(list(events)),
    }


def test_from_a_cluster_to_a_tag_to_its_neighbour_and_back(visit, service):
    page = visit(service.url)
    details = page.locator("#inspector")
    expect(page.locator(".disc")).to_have_count(5)
    expect(page.locator("#totals")).to_contain_text(re.compile(r"documents781.*in no cluster1tags"))
    assert sum(map(int, details.locator(".figure").all_text_contents())) == 780
    expect(section(page, "In no cluster")).to_contain_text("1 document, or <1%")
    page.locator(".disc[aria-label*=bread]").click()
    expect(section(page, "Newest").locator(".row").first).to_contain_text(
        re.compile(r"d\d+.*bread")
    )
    details.locator("a[href^='#tag=']").first.click()
    expect(details).to_contain_text("Goes with")
    expect(details.locator("a[href^='#tag=bread']")).to_have_count(7)
    expect(page.locator(".disc:not(.dim)")).to_have_attribute("aria-label", re.compile("bread"))
    page.go_back()
    expect(details).to_contain_text("Newest documents")


def test_markup_stays_text_everywhere(visit, service):
    page = visit(service.url)
    page.locator(".disc[aria-label*=onerror]").hover()
    for place in ("#tip", "#stories", "#inspector"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("#map")).to_contain_text("<img")
    page.locator(".disc[aria-label*=onerror]").click()
    expect(section(page, "Newest").locator(".row").first).to_contain_text("<b>119</b>")
    with page.expect_response("**/similar") as similar:
        section(page, "Newest").locator(".row").first.click()
    assert similar.value.ok
    expect(page.locator(".subject")).to_have_text("<b>119</b>")
    page.fill("#trial-tags", AWKWARD[0])
    expect(page.locator("#verdict .row")).to_contain_text(MARKUP)
    expect(page.locator("main img, main b:not(.rise)")).to_have_count(0)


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


def test_typed_tags_are_read_kindly_and_unknown_ones_are_named(visit, service):
    clusters = service.get("/api/clusters")
    clusters[0]["tags"].append({"tag": "sound::rock", "weight": 0.01})
    clusters[1]["tags"].append({"tag": "made-of::rock", "weight": 0.3})
    page = visit(service.url, {"**/api/clusters": answer(clusters)})
    verdict, field = page.locator("#verdict"), page.locator("#trial-tags")
    for text, topic in [
        ("#bread1 #bread2", "bread"),
        ("guitar1，guitar2", "guitar"),
        ("python1 python2", "python"),
    ]:
        field.fill(text)
        expect(verdict.locator(".row")).to_contain_text(topic)
        expect(verdict.locator(".unknown")).to_have_count(0)
    field.fill("rock")
    expect(verdict).to_contain_text("Read as made-of::rock.")
    field.fill("bread1, yeest, volc")
    expect(verdict.locator(".unknown")).to_contain_text(["“yeest”", "“volc”"])
    verdict.locator(".unknown button").click()
    expect(field).to_have_value("bread1, yeest, volcano")
    for slip in ("erupiton", "eryption", "arupsion", "erupion"):
        field.fill(f"bread1 {slip}")
        expect(verdict.locator(".unknown")).to_contain_text(slip)
        expect(verdict.locator(".unknown button")).to_have_count(int(slip != "arupsion"))
    verdict.locator(".unknown button").click()
    expect(field).to_have_value("bread1, eruption")


def test_a_suggestion_is_added_once_even_with_a_comma(visit, service):
    page = visit(service.url)
    page.fill("#trial-tags", "volcano")
    page.get_by_label("Add ash, lava").dblclick(delay=100)
    expect(page.locator("#verdict button")).to_have_text(["+ eruption"])
    expect(page.locator("#trial-tags")).to_have_value('volcano, "ash, lava"')
    expect(page.locator(".unknown")).to_have_count(0)


def test_a_search_shows_each_matching_tag_with_its_cluster_and_documents(visit, service):
    page = visit(service.url)
    page.fill("#find", "#LAVA")
    expect(section(page, "Tags").locator(".row")).to_have_text(
        re.compile("^ash, lava.*volcano.*60$")
    )
    page.keyboard.press("Enter")
    expect(page.locator(".subject")).to_have_text("ash, lava")
    expect(page.locator(".facts dd").first).to_have_text("60")
    assert service.get("/api/tags/volcano")["count"] < 55


def test_from_a_cluster_to_a_story_to_a_document_and_those_like_it(visit, service):
    page = visit(service.url)
    page.locator(".disc[aria-label*=volcano]").click()
    bars = page.locator(".chart title")
    expect(bars).to_contain_text(
        ["1 May 2024, 10:00 UTC: 10 d", ": 20 documents", ": 30 documents"]
    )
    section(page, "Stories").locator(".row").click()
    expect(page.locator(".kind")).to_have_text("Story")
    expect(bars).to_have_count(3)
    section(page, "Newest").get_by_text("See all").click()
    expect(page.locator("#inspector .row")).to_have_count(50)
    page.get_by_text("Next 50").click()
    expect(page.locator("#inspector .row")).to_have_count(10)
    sources = page.locator(".source").evaluate_all("links => links.map(link => link.href)")
    assert sources == [f"https://example.org/{n}" for n in (8, 6, 4, 2, 0)]

    page.fill("#find", "a/7")
    page.keyboard.press("Enter")
    expect(page.locator(".subject")).to_have_text(f"Eruption 7 </script>{MARKUP}")
    expect(page.locator(".fields")).to_contain_text("javascript:alert(1)")
    expect(page.locator(".fields a")).to_have_count(0)
    expect(section(page, "Documents like it").locator(".row")).to_contain_text(["Eruption"] * 10)


def test_from_a_group_to_a_cluster_and_up_again(visit, service):
    page = visit(service.url, made_up([(30, 1), (20, 1), (10, 1), (0, 1)]))
    expect(section(page, "Empty clusters")).to_contain_text(re.compile("no document.*tag3"))
    page.get_by_role("link", name="Groups").click()
    page.get_by_text("group0").click()
    expect(page.locator("#inspector .row")).to_have_text(["tag030", "tag210"])
    expect(page.locator(".disc:not(.dim)")).to_have_count(2)
    page.locator("#inspector .row").last.click()
    page.locator(".trail").get_by_text("group0").click()
    expect(page.locator(".facts dd").first).to_have_text("40")


def test_what_is_happening_now(visit, embed):
    service = embed(*KEEP).ready()
    before = [one | {"time": "2024-04-30T10:00:01Z"} for one in topical(2000)]
    service.post("/api/documents", before)
    service.post("/api/documents", articles())
    page = visit(service.url)
    expect(page.locator("#last-document")).to_contain_text(
        "Last document just now, dated 4 May 2024"
    )
    expect(page.locator("#stories h3")).to_have_text("Rising stories")
    for column in ("#stories", "#trending"):
        row = page.locator(f"{column} .row", has_text="volcano").first
        expect(row).to_contain_text("×")
        expect(row.locator(".sparkline")).to_be_visible()


def test_changes_and_a_retired_cluster(visit, service):
    events = [
        {"event": "merged", "cluster": 7, "label": "seven", "into": 1},
        {"event": "split", "cluster": 2, "label": "two", "from": 0},
        {"event": "retired", "cluster": 5, "label": "five"},
    ]
    rest = {"time": "2020-01-01T00:00:00Z", "size": 12, "weight": 1, "tags": [{"tag": "old"}]}
    routes = made_up([(30, 1.5), (20, 1), (10, 3)], events=[event | rest for event in events])
    routes["**/api/clusters/5"] = answer({"error": "cluster 5 was retired"}, 410)
    page = visit(f"{service.url}/#list=changes", routes)
    expect(page.locator(".disc.hot")).to_have_count(2)
    wanted = [r"merged.*into tag1.*ago", r"split.*from tag0", r"retiredfive\d+ d ago$"]
    expect(page.locator("#inspector .row")).to_have_text(list(map(re.compile, wanted)))
    page.goto(f"{service.url}/#cluster=5")
    page.reload()
    expect(page.locator("#inspector")).to_contain_text(re.compile("fiveIt was retired.*12.*old"))


def test_going_back_and_reloading_keep_the_place_and_the_text(visit, service):
    page = visit(service.url, made_up([(900 - n, 1) for n in range(90)]))
    page.fill("#trial-tags", "bread1")
    page.fill("#find", "tag")
    last = section(page, "Clusters").locator(".row").last
    last.click()
    expect(page.locator(".subject")).to_have_text("tag89")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(last).to_be_in_viewport()
        expect(page.locator("#find")).to_have_value("tag")
        expect(page.locator("#verdict .row")).to_be_visible()


def test_an_outage_shows_what_is_known_and_is_recovered_from(visit, service):
    page = visit(service.url)
    expect(page.locator(".disc")).to_have_count(5)
    page.route("**/api/**", lambda route: route.abort())
    page.fill("#trial-tags", "bread1")
    page.locator(".disc[aria-label*=guitar]").click()
    expect(page.locator(".subject")).to_contain_text("guitar")
    for place in (page.locator("#verdict"), section(page, "Typical")):
        expect(place).to_contain_text("does not answer")
    page.unroute_all()
    expect(page.locator("#verdict .row")).to_contain_text("bread")
    expect(section(page, "Typical").locator(".row")).to_have_count(5)


def test_a_late_answer_is_not_shown_under_another_subject(visit, service):
    held = []
    page = visit(f"{service.url}/#tag=bread1", {"**/api/tags/bread1?*": lambda r: held.append(r)})
    page.locator(".disc[aria-label*=guitar]").click()
    expect(section(page, "Typical").locator(".row")).to_have_count(5)
    with page.expect_response("**/api/tags/bread1?*"):
        held[0].continue_()
    expect(page.locator("#inspector")).not_to_contain_text("Goes with")
    page.go_back()
    expect(page.locator("#inspector")).to_contain_text("Goes with")


def test_moving_fast_between_views_raises_nothing(visit, service):
    page = visit(service.url)
    places = ["cluster=0", "tag=bread1", "story=1", "document=d1", "group=1", "list=stories"]
    hurry = """async places => {
        for (const [step, place] of places.entries()) {
            location.hash = place;
            await new Promise(resume => setTimeout(resume, step % 7));
        }
    }"""
    page.evaluate(hurry, [*places * 2, "tag=guitar1"])
    expect(page.locator(".subject")).to_have_text("guitar1")
    expect(section(page, "Goes with").locator(".row")).to_contain_text(["guitar"] * 7)


def test_the_reference_describes_every_operation(visit, service):
    page = visit(service.url)
    page.get_by_role("link", name="API").click()
    paths = service.get("/api/openapi.json")["paths"]
    expect(page.locator("#routes a")).to_have_count(sum(map(len, paths.values())))
    expect(page.locator("#suggestTags pre")).to_contain_text(f"{service.url}/api/suggest?tag=bread")
    page.locator("#listClusters").get_by_role("link", name="Cluster").click()
    expect(page.locator("#record-Cluster")).to_contain_text("faded by the half-life")
    expect(page.locator("#record-Cluster")).to_be_in_viewport()
    expect(page.locator("#listDocuments")).to_contain_text("the last page's next")
    assert service.request("GET", "/docs", None, {"Sec-Fetch-Site": "cross-site"})[0] == 200


def test_the_keyboard_finds_opens_and_closes(visit, service):
    page = visit(service.url)
    press = page.keyboard.press
    expect(page.locator(".disc")).to_have_count(5)
    press("/")
    page.keyboard.type("PYTH")
    expect(section(page, "Tags").locator(".row")).to_have_count(8)
    press("ArrowDown")
    expect(page.locator("#inspector .row").first).to_be_focused()
    press("Tab")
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
    expect(page.locator("#inspector .row")).to_have_count(500)


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desk", "phone"])
def test_names_are_whole_and_differ(visit, service, device):
    label = "interface::graphical, implemented-in::package-management{}, works-with::text"
    page = visit(
        service.url, made_up([(900 - 50 * n, 1) for n in range(12)], label=label), **device
    )
    expect(page.locator(".label")).to_have_count(12)
    assert len(set(written := page.locator(".label").all_text_contents())) == 12
    assert "…" not in "".join(written)
    fits = "names => names.every(n => n.scrollHeight <= n.clientHeight + 1)"
    assert page.locator("#inspector .name").evaluate_all(fits)


def test_on_a_phone_answers_are_in_view(visit, service):
    page = visit(service.url, **PHONE)
    page.fill("#find", "volc")
    expect(page.locator("#inspector .row").first).to_contain_text("volcano")
    expect(page.locator("#inspector .row").first).to_be_in_viewport(ratio=1)
    page.fill("#find", "")
    expect(page.locator(".tabs")).to_be_visible()
    page.fill("#trial-tags", "bread1")
    expect(page.locator("#verdict .row")).to_be_in_viewport(ratio=1)


def test_a_dark_phone_shows_what_is_tapped_and_never_scrolls_sideways(visit, service):
    page = visit(service.url, color_scheme="dark", **PHONE)
    page.locator(".disc[aria-label*=onerror]").tap()
    expect(page.locator(".subject")).to_be_in_viewport()
    expect(page.locator("#inspector")).to_contain_text(AWKWARD[-1])
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", background))) < 50


def test_a_service_that_starts_fills_and_goes_away(visit, embed):
    service = embed().ready()
    page = visit(service.url, {"**/api/clusters": answer({"error": "not loaded yet"}, 503)})
    expect(page.locator("#connection")).to_have_text("Starting")
    expect(page.locator("#notice")).to_contain_text("Not loaded yet.")
    page.unroute_all()
    expect(page.locator("#blank")).to_contain_text(f"send documents.jsonl --url {service.url}")
    expect(page.locator("#blank")).to_contain_text("Bearer $TAGSIM_TOKEN")
    expect(page.locator("#notice")).to_be_empty()
    service.post("/api/documents", topical(300))
    expect(page.locator(".disc").first).to_be_visible()
    expect(page.locator("#blank")).to_be_empty()
    service.stop()
    expect(page.locator("#connection")).to_have_text("Offline")
    expect(page.locator(".disc").first).to_be_visible()


def test_it_works_under_a_proxy_s_prefix(visit, service):
    def proxy(route):
        _, prefixed, path = route.request.url.partition("/tools/tagsim/")
        if not prefixed:
            return route.abort()
        return route.fulfill(response=route.fetch(url=f"{service.url}/{path}"))

    page = visit(f"{service.url}/tools/tagsim/", {"**/*": proxy})
    expect(page.locator(".disc")).to_have_count(5)
    page.unroute_all(behavior="ignoreErrors")


def test_the_token_is_the_password(visit, embed, monkeypatch):
    monkeypatch.setenv("TAGSIM_TOKEN", "sesame")
    service = embed().ready()
    assert service.status_of("/") == 401
    typed = visit(service.url, http_credentials={"username": "me", "password": "sesame"})
    in_url = visit(service.url.replace("//", "//me:sesame@"))
    for page in (typed, in_url):
        expect(page.locator("#connection")).to_have_text("Live")
    service.request("POST", "/api/documents", topical(300), {"Authorization": "Bearer sesame"})
    in_url.locator(".disc").first.click()
    in_url.get_by_role("button", name="Pin").click()
    expect(in_url.locator(".kind")).to_contain_text("pinned")


def test_a_short_burst_in_a_long_history_has_a_chart_of_its_own(visit, embed):
    service = embed("--k", 1).ready()
    strays = ["2021-01-01", "2022-06-01", "2024-01-01"]
    hours = [f"2023-04-15T{n // 10:02}:00Z" for n in range(60)]
    service.post("/api/documents", [{"tags": ["quake"], "time": t} for t in sorted(strays + hours)])
    page = visit(f"{service.url}/#tag=quake")
    expect(section(page, "History").locator("title")).to_have_count(4)
    expect(section(page, "Its burst").locator("title")).to_contain_text(
        [f"15 Apr 2023, 0{hour}:00 UTC: 10 documents" for hour in range(6)]
    )
    assert service.get("/api/tags/quake/history?step=1mo")["burst"] is None
