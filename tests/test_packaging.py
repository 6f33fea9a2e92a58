import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import QRELS, ROOT, RUNS, SAMPLE, needs

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **how):
    return subprocess.run(command, check=True, capture_output=True, text=True, **how).stdout


def wheel(source):
    run(*PIP, "wheel", *OFFLINE, source)
    return next(Path().glob("*.whl"))


def git_url(source):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
        run("git", *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("packed", [wheel, pytest.param(git_url, marks=needs("git"))])
def test_an_installed_copy_works_outside_the_checkout(packed, tmp_path):
    shutil.copytree(ROOT / "rankeval", tmp_path / "source" / "rankeval")
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, "source")
    run(*PIP, "install", *OFFLINE, "--target", "site", packed(tmp_path / "source"))

    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert str(tmp_path) in run(sys.executable, "-c", "import rankeval; print(rankeval.__file__)", env=environment)
    assert Path("site/rankeval/py.typed").exists()
    program = tmp_path / "site" / "bin" / "rankeval"
    run(program, "eval", QRELS, RUNS, "-q", "--check", "-o", "scores.parquet", env=environment)
    run(program, "report", QRELS, RUNS, "-o", "report.html", env=environment)
    assert Path("scores.parquet").exists() and Path("report.html").exists()


def test_the_sample_is_what_its_script_makes(tmp_path):
    run(sys.executable, ROOT / "scripts" / "make_sample.py", tmp_path)
    made, kept = ({path.relative_to(top): path.read_text() for path in top.rglob("*.t*")} for top in (tmp_path, SAMPLE))
    assert made == kept
