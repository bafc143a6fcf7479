"""Layout tests of the HTML report in headless Chromium, skipped if it is not installed."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import generate_table
from html_parsing import train_with_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

# The report's Content Security Policy blocks scripts, so a parent document measures the layout.
FRAME_TEMPLATE = """<!DOCTYPE html><meta charset="utf-8"><body><script>
function measureLayout(frame) {{
  const page = frame.contentDocument, root = page.documentElement;
  document.title = JSON.stringify({{
    overflow: root.scrollWidth - root.clientWidth,
    images: [...page.images].map(image => [image.naturalWidth, image.width]),
  }});
}}
</script><iframe width="{width}" onload="measureLayout(this)" srcdoc="{page}"></iframe>"""


def run_chromium(directory, *arguments):
    quiet_flags = [
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    root_flags = ["--no-sandbox"] if os.geteuid() == 0 else []  # Required when run as root.
    command = [
        CHROMIUM,
        "--headless",
        f"--user-data-dir={directory}/profile",
        *quiet_flags,
        *root_flags,
    ]
    command += ["--disable-gpu", "--disable-dev-shm-usage", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


@pytest.mark.parametrize("width", [340, 1280])
def test_report_has_no_horizontal_overflow_and_renders_every_figure(dslr, tmp_path, width):
    table = generate_table(classes=4).rename(columns={"a": "unbroken" * 30}).replace("k1", "k" * 70)
    page, _ = train_with_report(dslr, table, "--cv", 3, "--l2", 0, "--missing", "drop")
    frame_path = tmp_path / "frame.html"
    frame_path.write_text(
        FRAME_TEMPLATE.format(width=width, page=html.escape(page.markup)), encoding="utf-8"
    )
    title = re.search(
        "<title>(.*?)</title>", run_chromium(tmp_path, "--dump-dom", frame_path.as_uri())
    )
    layout = json.loads(title[1])
    assert layout["overflow"] == 0
    assert len(layout["images"]) == 4
    assert all(
        natural_width and 0.55 < rendered_width / natural_width < 1.3
        for natural_width, rendered_width in layout["images"]
    )
