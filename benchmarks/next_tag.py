"""From a verdict's key to the next tag painted and playable, in Chromium, with 150 ms added to every request.

python -m benchmarks.next_tag [--pause 0.7]

The tags are simulated, on real sound. The baseline is the same screen when nothing has been fetched ahead.
"""

import csv
import os
import shutil
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from tests.installation import Installation

TAGS = 100
DELAY_MS = 150
SPECIES = ["BCCH", "HOFI", "BLJA", "DEJU", "AMGO", "CHSP"]

# Stops the clock in the first task after the frame that shows the new tag, once its sound is decoded too.
STOPWATCH = """
window.laps = [];
addEventListener("keydown", (event) => {
  const state = document.querySelector(".viewer.main").dataset;
  const before = state.painted;
  const check = () => state.painted && state.painted !== before && state.playable === state.painted
    ? setTimeout(() => laps.push(performance.now() - event.timeStamp))
    : requestAnimationFrame(check);
  requestAnimationFrame(check);
}, true);
"""


def press_and_time(page: Page, key: str) -> float:
    count = page.evaluate("laps.length")
    page.keyboard.press(key)
    page.wait_for_function(f"() => laps.length > {count}", polling=100)
    return page.evaluate("laps.at(-1)")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--pause", type=float, default=0.7, help="seconds spent on each tag")
    pause_ms = parser.parse_args().pause * 1000
    sound = Path(os.environ["PAMQA_REFERENCE_DATA"], "data/recorders/soundscapes/soundscape.flac")
    rng = np.random.default_rng()

    with (
        tempfile.TemporaryDirectory() as scratch,
        Installation(Path(scratch)) as pamqa,
        sync_playwright() as playwright,
    ):
        table = Path(scratch, "tags.csv")
        with table.open("w") as file:
            writer = csv.writer(file)
            writer.writerow(["recording", "start_s", "end_s", "low_hz", "high_hz", "species"])
            for start_s in rng.uniform(0, 115, 300).round(2):
                writer.writerow([sound.name, start_s, start_s + rng.uniform(1, 3), 2000, 7000, rng.choice(SPECIES)])
        pamqa("project", "create", "bench")
        pamqa("import", "recordings", "bench", sound)
        pamqa("import", "tags", "bench", table)
        queue = pamqa("queue", "create", "bench", "Q", "--strategy", "weighted")["id"]
        pamqa.start("--no-worker", demo=False)

        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(pamqa.link("expert", "--project", "bench"))
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("**/p/bench/")
        network = page.context.new_cdp_session(page)
        network.send("Network.enable")
        conditions = {"offline": False, "latency": DELAY_MS, "downloadThroughput": -1, "uploadThroughput": -1}
        network.send("Network.emulateNetworkConditions", conditions)
        page.add_init_script(STOPWATCH)
        page.goto(f"{pamqa.url}/p/bench/queues/{queue}/review/", wait_until="networkidle")

        ahead = []
        for _ in range(TAGS):
            page.wait_for_timeout(pause_ms)
            ahead.append(press_and_time(page, "a"))
        page.reload(wait_until="networkidle")
        network.send("Network.setCacheDisabled", {"cacheDisabled": True})
        cold = [press_and_time(page, "u") for _ in range(15)]

    for label, laps in (("Next tag", ahead), ("Not fetched ahead", cold)):
        median, high = np.percentile(laps, [50, 95])
        print(f"{label}: median {median:.0f} ms, 95th percentile {high:.0f} ms, slowest {max(laps):.0f} ms")


if __name__ == "__main__":
    main()
