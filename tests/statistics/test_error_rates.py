"""A quick form of the simulation whose table is in the manual."""

import runpy

import pytest
from scipy import stats
from support import ROOT

SIMULATION = runpy.run_path(str(ROOT / "scripts" / "simulate_error_rates.py"))
TRIALS = 600


@pytest.mark.parametrize("claim", SIMULATION["CLAIMS"])
def test_no_rate_is_significantly_over_the_limit(claim):
    rows = list(SIMULATION["rates"](claim, TRIALS, (10, 30)))
    for row in rows:
        assert row["rate"] <= stats.binom.ppf(0.99, row["trials"], SIMULATION["LIMIT"]) / row["trials"], row
    assert max(row["rate"] for row in rows) > 0.02, "A method that never decides would pass too."
