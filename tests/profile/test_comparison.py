from pathlib import Path

import pytest

from support.ascend import write_kernel_details, write_unified_database
from support.command import tercel_json
from support.reports import report_on, write_run


def timed(times, **more):
    return [{"name": name, "duration_us": time} | more for name, time in times.items()]


def compared(before, after, without=()):
    return report_on(after, "--against", write_kernel_details("before.csv", before, without), without=without)


def changes_in(report):
    return [(c["kind"], c["name"], c["before_us"], c["after_us"]) for c in report["comparison"]["changes"]]


def test_changes_beyond_the_noise():
    report = compared(
        timed({"slower": 100, "faster": 100, "went": 30, "within_a_tenth": 100, "tiny": 1}),
        timed({"slower": 111, "faster": 50, "new": 20, "within_a_tenth": 110, "tiny": 2}),
    )
    assert changes_in(report) == [
        ("faster", "faster", 100, 50),
        ("went", "went", 30, None),
        ("appeared", "new", None, 20),
        ("slower", "slower", 100, 111),
    ]
    assert (report["comparison"]["unchanged"], report["comparison"]["total_us"]) == (2, 331)


@pytest.mark.parametrize("without", [(), ("step",)])
def test_different_numbers_of_iterations(without):
    before = [row for step in range(4) for row in timed({"a": 10, "b": 20, "c": 30}, step=step)]
    after = [row for step in range(2) for row in timed({"a": 10, "b": 20, "c": 45}, step=step)]
    report = compared(before, after, without)
    assert changes_in(report) == [("slower", "c", 60, 90)]
    assert "multiplied by 0.5" in report["warnings"][0]


def test_more_calls_in_an_iteration_are_slower():
    once = timed({"a": 10, "b": 10, "c": 10})
    assert [change[0] for change in changes_in(compared(once, once * 2))] == ["slower"] * 3


def test_counters_in_names_are_ignored():
    before = {"trans_TransData_5": 10, "trans_TransData_6": 10, "hcom_allReduce__586_0_1": 50}
    after = {"trans_TransData_57": 40, "hcom_allReduce__868_0_1": 50}
    before |= {"PartitionedCall_fc1_MatMulV2_3": 9, "conv_1": 5}
    after |= {"PartitionedCall_fc1_MatMulV2_41": 9, "conv_2": 4}
    assert changes_in(compared(timed(before), timed(after))) == [
        ("slower", "trans_TransData_*", 20, 40),
        ("went", "conv_1", 5, None),
        ("appeared", "conv_2", None, 4),
    ]


def test_a_capture_without_types_pairs_by_name():
    assert changes_in(compared(timed({"a": 10}, type=None), timed({"a": 10}))) == []


def test_a_profile_without_times():
    report = compared(timed({"a": None, "b": None}), timed({"a": 10}))
    assert changes_in(report) == [("went", "b", None, None)]
    assert any("no times" in warning for warning in report["warnings"])


def test_totals_by_type_are_compared_with_types():
    Path("before.csv").write_text(
        "OP Type,Core Type,Count,Total Time(us)\nAdd,AI_CORE,2,20\nMul,AI_CORE,3,9\n"
    )
    rows = timed({"a": 10, "b": 10}) + timed({"c": 20}, type="Mul") + timed({"hcom_x": 90}, core="HCCL")
    report = report_on(rows, "--against", "before.csv")
    assert changes_in(report) == [("slower", "Mul", 9, 20)]
    assert (report["comparison"]["changes"][0]["before_tasks"], report["comparison"]["tasks"]) == (3, 5)


def test_communication_does_not_appear_because_a_database_lists_it_apart():
    rows = timed({"a": 10}) + timed({"hcom_x": 90}, core="HCCL")
    files = [write_unified_database("a.db", rows), write_kernel_details("b.csv", rows)]
    for (before, after), total in zip([files, files[::-1]], [100, 10], strict=True):
        report = tercel_json("report", after, "--against", before)
        assert (changes_in(report), report["comparison"]["total_us"], report["total_us"]) == (
            [],
            total,
            total,
        )
        assert "leaves out communication" in report["warnings"][-1]


def test_our_runs_use_their_spread():
    def run(path, **steps):
        keys = ("p10_us", "median_us", "p90_us")
        return write_run(path, [{"name": n} | dict(zip(keys, t, strict=True)) for n, t in steps.items()])

    before = run("before.db", noisy=(90, 100, 160), steady=(99, 100, 101), slight=(100, 100, 100))
    after = run("after.db", noisy=(150, 200, 210), steady=(107, 108, 109), slight=(104, 104, 104))
    assert changes_in(tercel_json("report", after, "--against", before)) == [("slower", "steady", 100, 108)]
