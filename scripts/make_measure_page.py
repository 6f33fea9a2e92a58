"""Rewrites the reference in docs/measures.md from the registry. The guide above it is kept."""

from pathlib import Path

from rankeval.measures import catalog

PAGE = Path(__file__).parents[1] / "docs" / "measures.md"
MARK = "<!-- scripts/make_measure_page.py writes the rest of this page. -->\n\n"

if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text("utf-8").partition(MARK)[0] + MARK + catalog.reference(), "utf-8")
