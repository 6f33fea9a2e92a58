"""Every example in the manual runs, and prints what the manual shows."""

import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import ROOT, posix_only, saved

from rankeval.measures import catalog

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "data" / "README.md"]
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def examples(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run_console(text):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        done = subprocess.run(["bash", "-c", f"exec 2>&1; {command}"], capture_output=True, text=True, env=ENVIRONMENT)
        assert (done.stdout, done.returncode) == (shown, int(command.partition("# status ")[2] or 0)), command


def run_pycon(text):
    done = subprocess.run([sys.executable, "-m", "doctest", saved("example.txt", text)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def run_script(text):
    if "scripts/benchmark" in text and not shutil.which("trec_eval"):
        pytest.skip("trec_eval is not installed")
    with subprocess.Popen(["bash", "-ec", text], env=ENVIRONMENT, start_new_session=True) as shell:
        try:
            assert shell.wait(200) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


@posix_only("bash, in which the examples are written")
@each_page
def test_examples(page):
    for folder in ("data", "scripts"):
        os.symlink(ROOT / folder, folder)
    found = examples(page)
    if page == ROOT / "README.md":
        # .ci/run runs the two commands that set up an environment.
        (_, main_job), (_, tests), (_, on_windows), *found = found
        assert main_job.startswith("python3 -m venv") and tests in (ROOT / ".ci" / "run").read_text("utf-8")
        assert on_windows.replace("\\", "/").split("\n")[0].endswith(main_job.partition("bin/rankeval")[2].strip())
    for kind, text in found:
        if kind not in ("pycon", "python"):  # tests/recipes runs the latter, with their libraries.
            {"console": run_console, "sh": run_script}[kind](text)
    if session := "\n".join(text for kind, text in found if kind == "pycon"):
        run_pycon(session)


@each_page
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_measure_page_is_up_to_date():
    script = runpy.run_path(ROOT / "scripts" / "make_measure_page.py")
    assert script["PAGE"].read_text("utf-8").partition(script["MARK"])[2] == catalog.reference()
