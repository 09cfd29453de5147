import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

# The tests' phases must not reach a window that is open.
os.environ["WATTLAB_PHASES"] = os.devnull
os.environ["WATTLAB"] = os.path.abspath(os.environ["WATTLAB"])


@pytest.fixture
def project():
    return Path(__file__).parents[2]


@pytest.fixture
def command():
    def run(*words, **options):
        words = [os.environ["WATTLAB"], *map(str, words)]
        return subprocess.run(words, capture_output=True, text=True, check=False, **options)

    return run


@pytest.fixture
def short_folder():
    """For a socket, whose path may be only about 100 bytes long."""
    folder = tempfile.mkdtemp()
    yield Path(folder)
    shutil.rmtree(folder)


def pytest_terminal_summary(terminalreporter):
    """As QtTest says it, for packaging/skipped."""
    for report in terminalreporter.stats.get("skipped", []):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        terminalreporter.write_line(f"SKIP   : Python::{report.head_line}() {reason}")
