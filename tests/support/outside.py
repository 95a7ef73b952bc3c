"""Works as a user would: in a temporary folder, with the checkout and its build out of reach."""

import os
import re
import subprocess

from support.paths import ROOT

SEARCH_PATHS = ("CLASSPATH", "CMAKE_PREFIX_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "PYTHONPATH")


def outside_environment(**variables):
    """This process's environment, less all that could lead to the checkout."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if str(ROOT) not in value and name not in SEARCH_PATHS and not name.startswith("TERCEL_")
    }
    folders = [folder for folder in os.environ["PATH"].split(os.pathsep) if str(ROOT) not in folder]
    return kept | {"PATH": os.pathsep.join(folders)} | {name: str(value) for name, value in variables.items()}


def run_outside(*command, cwd, status=0, **variables):
    """Returns all that the command printed. `variables` are added to its environment."""
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=outside_environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def examples_in(page, language):
    """The code blocks of a page under docs/."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
