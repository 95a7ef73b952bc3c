"""The page that --html writes, in Chromium."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.ascend import write_kernel_details
from support.browser import browser, opened, wait_until_drawn  # noqa: F401
from support.command import save_model, tercel
from support.reports import write_run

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


def run_of_three():
    """`cached` is on the slope of main memory, at 40% of its cache's."""
    keys = ("name", "median_us", "flops", "bytes", "share_of_peak", "live_bytes")
    steps = [("cached", 100, 10**6, 10**6, 0.4, 100), ("dense", 200, 10**7, 10**5, 0.5, 300)]
    steps += [("streaming", 50, 200_000, 500_000, 1, 200)]
    return write_run("run.db", [dict(zip(keys, values, strict=True)) for values in steps])


@pytest.mark.parametrize("touch", [False, True])
@pytest.mark.parametrize(("section", "x"), [("roofline", 50), ("memory", 300)])
def test_a_chosen_point_holds_on_the_way_to_its_link(show, touch, section, x):
    with show("report", run_of_three(), width=375, has_touch=touch) as page:
        chart, link = page.locator(f"#{section} .chart"), page.locator(f"#{section} .readout button")
        expect(link).to_have_text("dense")
        (chart.tap if touch else chart.click)(position={"x": x, "y": 200})
        expect(link).to_have_text("streaming")
        chart.hover(position={"x": 340 - x, "y": 50})
        expect(link).to_have_text("streaming")
        link.click()
        expect(page.locator(":focus")).to_have_text("streaming")


def test_the_roofline_draws_each_step_at_its_share_of_its_limit(show):
    with show("report", run_of_three()) as page:
        ticks = page.locator("#roofline text[text-anchor=end]")
        ten, hundred = (
            float(ticks.get_by_text(text, exact=True).get_attribute("y")) for text in ("10", "100")
        )
        stems = page.locator("#roofline .stem").evaluate_all(
            "(all) => all.map((stem) => stem.getBBox().height)"
        )
        assert [10 ** (-height / (ten - hundred)) for height in stems] == pytest.approx(
            [1, 0.4, 0.5], abs=0.01
        )

        dot = page.locator("#roofline .dot").nth(1)
        limit = {"x": float(dot.get_attribute("cx")), "y": float(dot.get_attribute("cy")) - stems[1]}
        assert page.locator("#roofline .roof").evaluate("(roof, point) => roof.isPointInStroke(point)", limit)
        page.get_by_role("application", name="Roofline").press("ArrowLeft")
        expect(page.locator("#roofline .readout")).to_contain_text("Of peak 40.0% · Limit 25.0 GB/s")


def test_a_search_puts_the_type_first_and_adds_up_what_it_finds(show):
    kinds = [("hcom_broadcast", "hcom_broadcast_", 700), ("aclnnCastLike", "Like", 200), ("a", "Cast", 30)]
    rows = [
        {"name": n, "type": t, "duration_us": us}
        for n, t, us in [*kinds, ("b", "Cast", 20), ("c", "Add", 50)]
    ]
    with show(
        "report", capture(rows), "--against", capture([{"name": "c", "duration_us": 50}], "old.csv")
    ) as page:
        page.locator("#operators").get_by_role("searchbox").fill("Cast")
        expect(names(page)).to_have_text(["a", "b", "aclnnCastLike", "hcom_broadcast"])
        expect(page.locator("#operators .totals")).to_have_text(
            re.compile(r"type Cast has 2 operators, 50\.0 µs, 5\.0% .* 4 operators, 950 µs, 95\.0%")
        )
        page.locator("#operators").get_by_role("button", name="Name").click()
        expect(names(page)).to_have_text(["a", "aclnnCastLike", "b", "hcom_broadcast"])

        page.get_by_label("Search changes").fill("cast")
        assert [row[0] for row in cells(page, "Changes")] == ["a", "b", "aclnnCastLike", "hcom_broadcast"]
        expect(page.locator("#comparison .totals")).to_contain_text("type Cast has 2 changes, +50.0 µs")


def test_a_shape_is_found_as_the_page_shows_it(show):
    rows = [
        {"name": "wanted", "input_shapes": "8,3;3", "input_types": "INT32;INT32", "output_shapes": "8,77"},
        {"name": "wanted", "input_shapes": "5,3;3", "duration_us": 1},
        {"name": "near", "input_shapes": "18,3;8,30", "output_shapes": "8,77,1"},
    ]
    with show("report", capture(rows)) as page:
        for query in ["[8, 3] [3]", "INT32 [8, 3] ND", "[8,3];[3]", "8,3;3", "[8, 77]", "[5, 3]", "5, 3"]:
            page.locator("#operators").get_by_role("searchbox").fill(query)
            expect(names(page)).to_have_text(["wanted"])


def test_an_idle_gap_has_its_time_and_is_shown_on_the_timeline(show):
    spans = [("add", 0, 4000), ("mul", 4000, 1000), ("add", 7000, 10), ("mul", 7010, 2990)]
    rows = [{"name": name, "start_us": 500 + start, "duration_us": us} for name, start, us in spans]
    with show("report", capture(rows)) as page:
        finding = page.locator(".findings > li", has_text="waits between tasks")
        expect(finding).to_contain_text("2.00 ms between mul and add, starting at 5.000 ms")

        def expect_the_gap():
            expect(page.get_by_label("Time in view")).to_have_text("4.00 ms of 10.0 ms, from 4.00 ms")
            expect(page.locator("#timeline .readout")).to_have_text(
                re.compile("^Idle for 2.00 ms.*add.*10.0 µs")
            )
            expect(page.locator("canvas")).to_be_in_viewport()

        finding.get_by_role("button", name="Show on the timeline").click()
        expect_the_gap()
        page.get_by_role("button", name="Show all", exact=True).click()
        finding.get_by_role("button", name="Show 1 operator").click()
        names(page).get_by_role("button").click()
        expect(page.locator("tr.details")).to_contain_text("2.00 ms, starting at 5.000 ms")
        page.locator("tr.details").get_by_role("button").click()
        expect_the_gap()


def test_a_finding_shows_the_task_that_it_blames(show):
    rows = [{"duration_us": 900}, {"duration_us": 100, "core": "AI_CPU"}]
    with show("report", capture(rows)) as page:
        page.locator(".findings > li", has_text="AI CPU").get_by_role("button").click()
        names(page).get_by_role("button").click()
        page.locator("tr.details").get_by_role("button").click()
        expect(page.locator("#timeline .readout")).to_contain_text("AI_CPU")


def test_back_and_forward_go_through_the_views(show):
    with show("report", capture(), height=400) as page:
        search, in_view = (
            page.locator("#operators").get_by_role("searchbox"),
            page.get_by_label("Time in view"),
        )
        search.fill("conv")
        start = page.locator(".findings > li", has_text="AI CPU").get_by_role("button")
        start.click()
        names(page).get_by_role("button").click()
        page.locator("tr.details").get_by_role("button").click()
        expect(in_view).to_contain_text("800 µs of")
        page.get_by_role("link", name="Summary").click()

        page.go_back()
        expect(page.locator("canvas")).to_be_in_viewport()
        page.go_back()
        expect(in_view).to_have_text("1.00 ms of 1.00 ms")
        expect(page.locator("tr.details")).to_be_in_viewport()
        page.go_back()
        expect(start).to_be_in_viewport()
        expect(search).to_have_value("conv")
        expect(names(page)).to_have_text(["conv"])
        page.go_forward()
        expect(names(page)).to_have_text(["unique"])


def test_the_theme_is_remembered(show):
    with show("report", capture(), color_scheme="light") as page:
        page.get_by_label("Theme").select_option("Dark")
        address = page.url
        page.goto("about:blank")
        page.goto(address)
        expect(page.get_by_label("Theme")).to_have_value("dark")
        assert max(pixel(page, 1, 1)[:3]) < 64


def test_print_has_every_row_and_lane_on_white(show):
    rows = [{"name": f"op{n}", "type": f"Type{n}", "stream": n} for n in range(45)]
    with show(
        "report", capture(rows), "--against", capture(name="old.csv"), color_scheme="dark", width=720
    ) as page:
        page.emulate_media(media="print")
        expect(names(page)).to_have_count(45)
        for table, count in {"By type": 45, "Changes": 48, "Difference by type": 48}.items():
            expect(page.get_by_role("table", name=table, exact=True).locator("tbody tr")).to_have_count(count)
        assert page.locator("canvas").bounding_box()["height"] > 45 * 20
        assert min(pixel(page, 1, 1)[:3]) > 192
        assert page.evaluate("document.documentElement.scrollWidth") == 720
        page.emulate_media(media="screen")
        expect(names(page)).to_have_count(20)
        assert max(pixel(page, 1, 1)[:3]) < 64


def test_print_says_what_it_leaves_out(show):
    with show("report", capture([{"name": f"op{n}"} for n in range(2001)])) as page:
        page.locator("#operators").get_by_role("searchbox").fill("op")
        page.emulate_media(media="print")
        wait_until_drawn(page)
        assert names(page).count() == 2000
        assert "the first 2,000 of 2,001 rows" in page.locator("#operators .printed:visible").inner_text()
        expect(page.locator("#operators .totals")).to_be_visible()


@pytest.mark.parametrize("width", [375, 768])
def test_no_figure_is_out_of_view_on_a_narrow_screen(show, width):
    rows = [row | {"name": row["name"] * 30, "type": row["type"] * 9} for row in CAPTURE]
    before = capture(name="a_rather_long_name_for_the_earlier_capture_of_the_two.csv")
    with show("report", capture(rows), "--against", before, width=width) as page:
        names(page).get_by_role("button").first.click()
        edges = page.locator("td, th, dd").evaluate_all(
            "(all) => all.map((cell) => cell.getBoundingClientRect().right)"
        )
        assert max(edges) <= width
        assert page.evaluate("document.documentElement.scrollWidth") == width
        expect(page.locator("#comparison .figures")).to_contain_text(before)
        expect(page.locator("#comparison .figures")).to_contain_text("kernel_details.csv")
        assert cells(page, "Difference by type")[0] == [
            "Conv2D",
            "700 µs",
            "\N{EN DASH}",
            "\N{MINUS SIGN}700 µs",
        ]
