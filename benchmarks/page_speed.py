"""Time the page on a long log, from each click in Chromium until its entries and its answer show.

    python -m benchmarks.page_speed SSH_LOG [--lines 1000000]

The log is that of `benchmarks.log_speed`. Each step is timed once, after the steps before it.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.log_speed import write_log
from benchmarks.markdown import table


def steps(page: Page, address: str) -> dict[str, Callable[[], object]]:
    def press(name: str) -> None:
        page.get_by_role("button", name=name, exact=True).first.click()

    def find() -> None:
        page.get_by_label("Find").fill("failed root")
        page.wait_for_url("**root**")

    def open_menu() -> None:
        page.locator(".entries li").first.get_by_role("button").nth(-2).click()
        page.locator("#menu table").wait_for()

    def drag() -> None:
        box = page.locator(".timeline .u-over").bounding_box()
        assert box
        page.mouse.move(box["x"] + 100, box["y"] + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + 300, box["y"] + 20)
        page.mouse.up()

    return {
        "Open the page": partial(page.goto, address),
        "Find two words": find,
        "Start again": partial(press, "Start again"),
        "Keep a pattern": partial(press, "Failed password for <*> from <*> port <*> ssh2"),
        "Click an address": open_menu,
        "Break down by it": partial(press, "Break down by this"),
        "Drag over the chart": drag,
        "Go to the last entries": partial(press, "Last"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=Path)
    parser.add_argument("--lines", type=int, default=10**6)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        log = write_log(args.seed, args.lines, Path(folder, "a.log"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        command = [sys.executable, "-m", "trainer", "ui", str(log), "--port", "0"]
        rows, started, used = list[list[str]](), time.perf_counter(), 0.0
        with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:

            def record(name: str) -> None:
                nonlocal started, used
                now, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
                rows.append([name, f"{now - started:.2f}", f"{cpu - used:.2f}"])
                started, used = now, cpu

            try:
                address = server.stdout.readline().strip()
                record("Start, until the address is printed")
                for name, step in steps(page, address).items():
                    step()
                    page.wait_for_function("() => !document.querySelector('[aria-busy=true]')")
                    record(name)
                megabytes = server.memory_info().rss / 1e6
            finally:
                server.terminate()
    print(table(["", "Seconds", "The server's CPU seconds"], rows))
    print(f"\nThe server holds {megabytes:,.0f} MB.")


if __name__ == "__main__":
    main()
