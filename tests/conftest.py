import signal

import pytest
from hypothesis import HealthCheck, settings
from support import ROOT

from rankeval.measures.registry import REGISTRY

# A shell may start the tests with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "quick", max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=20_000, derandomize=False)
settings.load_profile("quick")


@pytest.fixture
def shared():
    directory = ROOT.parent / "shared"
    if not (directory / "data").is_dir():
        pytest.skip("the public data is not in ../shared")
    return directory


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def only_our_measures():
    """A measure that a test defines must not outlive it."""
    before = dict(REGISTRY)
    yield
    for name in REGISTRY.keys() - before.keys():
        del REGISTRY[name]
