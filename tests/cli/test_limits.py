import numpy as np
import pytest

from support.command import DIGIT_SAMPLES, DIGITS, error_of, save_array, tercel
from support.slow_models import SLOW_CLASSIFIER


@pytest.mark.parametrize("command", ["run", "bench", "profile", "eval"])
def test_each_command_that_runs_a_model_has_limits(command, tmp_path):
    model = tmp_path / "slow.onnxtxt"
    model.write_text(SLOW_CLASSIFIER)
    np.savez(tmp_path / "data.npz", x=np.ones((2, 2)), y=[0, 1])
    ones = save_array(tmp_path / "x.npy", [[1, 1]])
    data = [tmp_path / "data.npz"] if command == "eval" else ["-i", ones]
    assert "time limit of 0.05 s" in error_of(command, model, *data, "--time-limit", 0.05)
    assert "memory budget's 1024" in error_of(command, DIGITS, *data, "--memory-budget", "1k")


def test_limits_that_are_met_change_nothing():
    run = ["run", DIGITS, "-i", DIGIT_SAMPLES]
    assert tercel(*run, "--memory-budget", "1.5GiB", "--time-limit", 100).stdout == tercel(*run).stdout


@pytest.mark.parametrize(
    "option", ["--memory-budget=1T", "--memory-budget=0.5", "--time-limit=-1", "--time-limit=2s"]
)
def test_a_bad_limit_is_wrong_usage(option):
    assert option.partition("=")[2] in error_of("bench", DIGITS, option, status=2)
