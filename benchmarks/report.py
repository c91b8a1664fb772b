"""The size of a project's report, and how long Chromium takes to open it, search it and draw an item.

python benchmarks/report.py PROJECT [--screenshot FILE]
"""

import argparse
import shutil
import statistics
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

OFFLINE = "--disable-quic --disable-background-networking --disable-component-update --disable-sync"
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
RUNS = 5


def measure(report: Path, screenshot: Path | None) -> dict[str, float]:
    """Seconds for each action, in a browser that has just started."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE.split())
        page = browser.new_page(viewport={"width": 1280, "height": 860})
        items = page.locator("#items-table")
        actions = {
            "open": lambda: page.goto(report.absolute().as_uri()),
            "search": lambda: items.get_by_role("searchbox").fill("1"),
            "sort": lambda: items.get_by_role("button", name="Item", exact=True).click(),
            "item view": lambda: page.locator("td.item button").first.click(),
        }
        seconds = {}
        for name, act in actions.items():
            started = time.perf_counter()
            act()
            page.evaluate(PAINTED)
            seconds[name] = time.perf_counter() - started
            if screenshot and name == "open":
                page.screenshot(path=screenshot)
        return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a project that has been run")
    parser.add_argument("--screenshot", type=Path, help="also save the first screen")
    arguments = parser.parse_args()
    report = arguments.project / "outputs" / "report.html"
    runs = [measure(report, arguments.screenshot) for _ in range(RUNS)]
    print(f"{report.stat().st_size / 1e6:.1f} MB; median of {RUNS} runs:")
    for name in runs[0]:
        print(f"  {name}: {statistics.median(run[name] for run in runs):.2f} s")
