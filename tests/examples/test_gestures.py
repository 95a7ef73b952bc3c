import os
import re
import sys

from support.board import needs_board, run_program
from support.paths import COMMAND, PYTHON_DIR, ROOT


@needs_board
def test_from_readings_to_the_board(tmp_path):
    environment = os.environ | {
        "PYTHON": sys.executable,
        "PYTHONPATH": str(PYTHON_DIR),
        "TERCEL": str(COMMAND),
    }
    shown = run_program(ROOT / "examples" / "gestures" / "demo.sh", tmp_path, env=environment)
    assert "3 with int8." in shown
    assert "gestures: self-test passed" in shown
    scores = re.findall(r"^(\w+) +(\d+) of 50 recognised$", shown, re.MULTILINE)
    assert [label for label, _ in scores] == ["circle", "rest", "shake", "tap"]
    assert all(int(right) >= 45 for _, right in scores)
