import os
import shutil
import subprocess
import sys
from importlib.metadata import distributions

import numpy as np
import pytest


def call(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("way", ["folder", "wheel", "git"])
def test_it_installs_and_runs_its_example(way, project, tmp_path):
    # Importing pip would keep setuptools from being imported.
    have = {one.metadata["Name"]: one.version for one in distributions()}
    needs_wheel = int(have.get("setuptools", "0").split(".")[0]) < 71
    if missing := {"pip", "setuptools", "wheel" if needs_wheel else "pip"} - have.keys():
        pytest.skip(f"this Python has no {', '.join(missing)}")
    if way == "git" and not shutil.which("git"):
        pytest.skip("Git is not installed")
    clone = tmp_path / "clone"
    what = shutil.copytree(project / "packaging/python", clone / "packaging/python")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]

    def pip(task, *words):
        call(sys.executable, "-m", "pip", task, *offline, *words, env=environment)

    if way == "wheel":
        pip("wheel", "--wheel-dir", tmp_path, what)
        what = next(tmp_path.glob("wattlab-*-py3-none-any.whl"))
    elif way == "git":
        git = ["git", "-C", clone, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
            call(*git, *words)
        what = f"git+{clone.as_uri()}#subdirectory=packaging/python"
    pip("install", "--target", tmp_path / "site", what)
    assert (tmp_path / "site/wattlab/py.typed").exists()

    # An environment that has nothing else but NumPy.
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "fresh")
    (tmp_path / "site/numpy").symlink_to(np.__path__[0])
    example = shutil.copy(project / "packaging/python/example.py", tmp_path)
    environment["PYTHONPATH"] = str(tmp_path / "site")
    assert "matches" in call(tmp_path / "fresh/bin/python", example, env=environment)
