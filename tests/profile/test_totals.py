import pytest

from support.reports import by_name, report_on


def test_sums_by_operator_type_core_and_state():
    rows = [{"name": "a", "duration_us": time} for time in (1, 9, 2, 4)] + [
        {"name": "a", "state": "dynamic", "duration_us": 20},
        {"name": "b", "type": "Mul", "core": "AI_CPU", "state": None, "duration_us": 7},
    ]
    report = report_on(rows)
    keys = ("name", "state", "tasks", "total_us", "min_us", "median_us", "max_us")
    assert [tuple(row[key] for key in keys) for row in report["operators"]] == [
        ("a", "dynamic", 1, 20, 20, 20, 20),
        ("a", "static", 4, 16, 1, 3, 9),
        ("b", "unknown", 1, 7, 7, 7, 7),
    ]
    assert report["state_us"] == {"static": 16, "dynamic": 20, "unknown": 7}
    assert [tuple(row.values()) for row in report["types"]] == [("Add", 5, 36), ("Mul", 1, 7)]
    assert [tuple(row.values()) for row in report["cores"]] == [("AI_CORE", 5, 36), ("AI_CPU", 1, 7)]


def test_overlapping_streams_count_once_in_busy_time():
    spans = [(150, 10), (0, 100), (20, 30), (90, 30)]
    report = report_on([{"start_us": s, "duration_us": d, "stream": s} for s, d in spans])
    assert (report["total_us"], report["elapsed_us"], report["busy_us"]) == (170, 160, 130)


def test_clocks_of_devices_are_not_compared():
    spans = [(0, 0, 10), (1, 10**9, 10), (1, 10**9 + 15, 10)]
    report = report_on([{"device": n, "start_us": s, "duration_us": d} for n, s, d in spans])
    assert (report["total_us"], report["elapsed_us"], report["busy_us"]) == (30, 25, 20)


def test_huge_sums_stop_at_the_largest_number():
    report = report_on([{"start_us": 0, "duration_us": 4 * 10**15, "core": "AI_CPU"}] * 3)
    assert report["total_us"] == pytest.approx(2**63 / 1000)
    assert report["findings"][0]["at_stake_us"] == pytest.approx(2**63 / 1000)
    assert "cut off" in report["warnings"][0]


def calls(name, iterations, **more):
    return [
        {"name": name, "state": "dynamic", "step": step, "input_shapes": size} | more
        for step, sizes in enumerate(iterations.split())
        for size in sizes
    ]


@pytest.mark.parametrize(
    ("iterations", "varied"),
    [
        ("1 2", True),
        ("12 13", True),
        ("112 122", True),
        ("1 1", False),
        ("123 321", False),
        ("3 123 123 1", False),
        ("111 1", False),
        ("123 12", None),
        ("123", None),
        ("11", None),
    ],
)
def test_variation_between_iterations(iterations, varied):
    assert by_name(report_on(calls("op", iterations)), "shapes_varied") == {"op": varied}


@pytest.mark.parametrize(
    ("name", "sizes", "varied"),
    [
        ("/layer/Add", "12", True),
        ("/layer/Add", "11", False),
        ("/layer/Add", "1", None),
        ("Add", "12", None),
        ("aclnnAdd_AddAiCore_Add", "1213", None),
        ("aclnnAdd_AddAiCore_Add", "1231231", False),
    ],
)
def test_variation_without_marked_iterations(name, sizes, varied):
    assert by_name(report_on(calls(name, sizes), without=["step"]), "shapes_varied") == {name: varied}


def test_variation_is_judged_on_each_device():
    rows = calls("op", "1 1", device=0) + calls("op", "2 2", device=1)
    assert by_name(report_on(rows), "shapes_varied") == {"op": False}


def test_variation_of_outputs_and_of_unknown_shapes():
    rows = [{"name": "NonZero_1", "state": "dynamic", "step": n, "output_shapes": n} for n in (1, 2)]
    rows += calls("hidden", "1 2", input_shapes=None)
    assert by_name(report_on(rows), "shapes_varied") == {"NonZero_1": True, "hidden": None}
