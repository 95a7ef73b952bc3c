"""The page that --html writes, in Chromium."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.ascend import write_kernel_details
from support.browser import browser, opened, wait_until_drawn  # noqa: F401
from support.command import save_model, tercel

# From 1000 µs:  stream 2  [conv 400][relu 100]     [conv 300]
#                stream 5       [unique 200]
CAPTURE = [
    {"name": "conv", "type": "Conv2D", "start_us": 1000, "duration_us": 400},
    {"name": "relu", "type": "Relu", "start_us": 1400, "duration_us": 100, "state": "dynamic"},
    {"name": "conv", "type": "Conv2D", "start_us": 1700, "duration_us": 300},
    {"name": "unique", "type": "Unique", "start_us": 1300, "duration_us": 200, "stream": 5, "core": "AI_CPU"},
]


@pytest.fixture
def show(browser, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)

    def show(*arguments, **options):
        tercel(*arguments, "--html", "report.html", errors="replace")
        return opened(browser, "report.html", **options)

    return show


def capture(rows=CAPTURE, name="kernel_details.csv", **options):
    return write_kernel_details(name, rows, **options)


def names(page):
    return page.locator("#operators tbody tr:not(.details) td:first-child")


def figure(page, term):
    return page.locator(".figures > div", has=page.get_by_text(term, exact=True)).locator(".value")


def cells(page, table):
    rows = page.get_by_role("table", name=table).locator("tbody tr").all()
    return [[text.strip() for text in row.locator("td").all_inner_texts()] for row in rows]


def pixel(page, x, y):
    wait_until_drawn(page)
    return page.locator("canvas").evaluate(
        """(canvas, [x, y]) => {
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, -x, -y);
            return [...copy.getImageData(0, 0, 1, 1).data];
        }""",
        [x, y],
    )


def test_the_summary_comes_first_and_a_finding_leads_to_its_operators(show):
    with show("report", capture()) as page:
        sections = ["Summary", "Findings", "Breakdown", "Timeline", "Operators"]
        expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(sections)
        for term, value in {"Summed time": "1.00 ms", "Busy": "80.0%", "Dynamic tasks": "1"}.items():
            expect(figure(page, term)).to_have_text(value)
        assert cells(page, "By type")[0] == ["Conv2D", "2", "700 µs", "70.0%"]
        assert cells(page, "By core")[1] == ["AI_CPU", "1", "200 µs", "20.0%"]
        assert cells(page, "By shape state")[1] == ["dynamic", "1", "100 µs", "10.0%"]

        page.locator(".findings > li", has_text="AI CPU").get_by_role("button").press("Enter")
        expect(names(page)).to_have_text(["unique"])
        page.keyboard.press("Enter")
        expect(names(page)).to_have_text(["conv", "unique", "relu"])


def test_the_table_sorts_searches_and_turns_pages(show):
    rows = [
        {"name": f"op{n:02}", "type": "Mul" if n % 10 else "Cast", "duration_us": n + 1} for n in range(45)
    ]
    with show("report", capture(rows)) as page:
        table = page.get_by_role("region", name="Operators")
        expect(names(page).first).to_have_text("op44")
        table.get_by_role("button", name="Next").click()
        expect(names(page).first).to_have_text("op24")
        expect(table.get_by_role("status")).to_have_text(re.compile("^21.40 of 45$"))
        table.get_by_role("button", name="Time", exact=True).press("Space")
        expect(table.locator("[aria-sort=ascending]")).to_have_text("Time")
        table.get_by_role("searchbox").fill("cAsT op")
        expect(names(page)).to_have_text(["op00", "op10", "op20", "op30", "op40"])
        table.get_by_role("searchbox").fill("absent")
        expect(table.get_by_role("status")).to_have_text("Nothing matches")


def test_the_keys_move_over_the_timeline(show):
    nested = {"name": "nested", "start_us": 1750, "duration_us": 50}
    with show("report", capture([*CAPTURE, nested])) as page:
        readout, in_view = page.locator("#timeline .readout"), page.get_by_label("Time in view")
        page.get_by_role("application", name="Tasks over time").focus()
        for key, shown in [
            ("ArrowRight", "conv.*400 µs.*stream 2"),
            ("ArrowRight", "relu.*100 µs.*dynamic"),
            ("End", "conv.*300 µs.*Start.700 µs"),
            ("ArrowDown", "nested.*stream 2"),
            ("ArrowDown", "unique.*AI_CPU.*stream 5"),
        ]:
            page.keyboard.press(key)
            expect(readout).to_have_text(re.compile(shown))
        for key, shown in [("+", "500 µs .* from 200"), ("f", "800 µs"), ("0", "1.00 ms of 1.00 ms$")]:
            page.keyboard.press(key)
            expect(in_view).to_have_text(re.compile(f"^{shown}"))
        page.keyboard.press("Enter")
        expect(page.locator(":focus")).to_have_text("unique")
        expect(page.locator("tr.details")).to_contain_text("FLOAT16 [16, 256] ND")


def test_the_pointer_zooms_drags_and_points(show):
    with show("report", capture()) as page:
        canvas, in_view = page.locator("canvas"), page.get_by_label("Time in view")
        width = canvas.bounding_box()["width"] - 140
        at = {us: round(140 + width * us / 1000) for us in (450, 550, 850)}
        assert [pixel(page, x, 27)[3] for x in at.values()] == [255, 0, 255]
        canvas.hover(position={"x": at[450], "y": 34})
        expect(page.locator("#timeline .readout")).to_contain_text("relu")
        page.mouse.wheel(0, -200)
        expect(in_view).to_have_text(re.compile("^500 µs .* from 22[45]"))
        page.mouse.down()
        canvas.hover(position={"x": at[450] - width / 5, "y": 34})
        page.mouse.up()
        expect(in_view).to_have_text(re.compile("^500 µs .* from 32[45]"))
        page.get_by_role("button", name="Zoom out").click()
        expect(in_view).to_have_text("1.00 ms of 1.00 ms")


def test_tasks_narrower_than_a_pixel_are_drawn(show):
    rows = [{"duration_us": 1}] * 5000 + [{"start_us": 1_736_408_883_010_000, "duration_us": 1}]
    with show("report", capture(rows)) as page:
        width = page.locator("canvas").bounding_box()["width"] - 140
        busy, idle = (pixel(page, round(140 + width * part), 34)[3] for part in (0.25, 0.75))
        assert busy > 200
        assert idle == 0


def test_names_stay_text(show):
    hostile = [
        "</script><script>alert(1)</script>",
        "<!--<script>",
        "<img src=x onerror=alert(1)>",
        "{{data}}",
    ]
    rows = [{"name": name, "type": name, "core": "AI_CPU"} for name in [*hostile, "bad?byte"]]
    path = Path(capture(rows, "<img src=y>.csv"))
    path.write_bytes(path.read_bytes().replace(b"?", b"\xff"))
    with show("report", path, "--against", capture()) as page:
        assert sorted(names(page).all_inner_texts()) == sorted([*hostile, "bad\ufffdbyte"])
        for toggle in names(page).get_by_role("button").all():
            toggle.click()
        page.get_by_role("application").press("ArrowRight")
        expect(page.locator("#timeline .readout")).to_contain_text(hostile[0])
        expect(page.locator("img, main script")).to_have_count(0)
        policy = page.locator("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
        assert policy.startswith("default-src 'none';")


def test_the_theme_follows_the_system_until_it_is_chosen(show):
    with show("report", capture(), color_scheme="dark", width=380) as page:
        assert max(pixel(page, 1, 1)[:3]) < 64
        page.emulate_media(color_scheme="light")
        assert min(pixel(page, 1, 1)[:3]) > 192
        page.get_by_label("Theme").select_option("Dark")
        assert max(pixel(page, 1, 1)[:3]) < 64
        assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_what_is_not_recorded_is_unknown(show):
    rows = [{"name": "bare", "start_us": None, "duration_us": None, "blocks": None}]
    with show("report", capture(rows, without=["state"])) as page:
        for term in ["Summed time", "Elapsed time", "Busy", "Dynamic tasks"]:
            expect(figure(page, term)).to_have_text("unknown")
        assert cells(page, "Operators") == [
            ["bare", "unknown", "unknown", "Add", "unknown", "1", *["unknown"] * 3, "AI_CORE"]
        ]
        expect(page.locator("#timeline")).to_contain_text(
            "records no task with both a start time and a duration"
        )


def test_a_comparison_and_a_model_have_their_sections(show):
    before = capture([CAPTURE[0], CAPTURE[1], {"name": "old", "duration_us": 50}], "before.csv")
    model = save_model("g (float[N, 256] x) => (float[N, 256] y) { [relu] y = Relu(x) }")
    with show("report", capture(), "--against", before, "--model", model) as page:
        assert [(row[0], row[2], row[-1]) for row in cells(page, "Changes")] == [
            ("conv", "slower", "+300 µs"),
            ("unique", "appeared", "+200 µs"),
            ("old", "went", "\N{MINUS SIGN}50.0 µs"),
        ]
        expect(page.locator("#model")).to_contain_text("1 of the profile's 3 operators")
        expect(page.locator("#model")).to_contain_text("--input_shape")


def test_a_run_has_a_roofline_and_a_memory_chart(show):
    model = save_model("""g (float[64, 64] x) => (float[64, 64] y) {
        [first] a = MatMul(x, x)
        [second] b = MatMul(a, x)
        [third] y = MatMul(b, a)
    }""")
    with show("profile", model, "--runs", 5) as page:
        expect(page.locator("#roofline .dot")).to_have_count(3)
        page.get_by_role("application", name="Live memory").press("End")
        expect(page.locator("#memory .readout")).to_contain_text("third")
        page.keyboard.press("Enter")
        # Two FLOPs for each of 64³ products, over three tensors of 64² floats.
        expect(page.locator("tr.details")).to_have_text(re.compile("524 kFLOP.*48.0 KiB"))
