"""Makes docs/report.png again: profiles a model, and takes a picture of the report.

Usage: TERCEL_BUILD_DIR=build/release PYTHONPATH=tests python scripts/report_picture.py MODEL
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from support.browser import chromium, opened, wait_until_drawn
from support.paths import COMMAND, ROOT

# The page is several screens long, so the picture leaves its tables out.
LEFT_OUT = "#findings, #breakdown, #operators, .keys { display: none } main { padding-bottom: 16px }"


def main(model: str) -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        report = Path(folder) / "report.html"
        subprocess.run([COMMAND, "profile", model, "--html", report], check=True, stdout=subprocess.DEVNULL)
        with opened(browser, report, width=1120, height=400, color_scheme="light") as page:
            page.add_style_tag(content=LEFT_OUT)
            page.get_by_role("application", name="Tasks over time").press("ArrowRight")
            page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
            wait_until_drawn(page)
            page.screenshot(path=ROOT / "docs" / "report.png", full_page=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
