"""A report in a real browser and in pdflatex, and the gallery."""

import html
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from nsinfo import Estimate
from nsinfo.base.table import Table
from nsinfo.plot import JOURNALS
from nsinfo.reports.table_width import fitted
from tests.presentation.problems import HOSTILE

ROOT = Path(__file__).resolve().parents[2]
CHROMIUM = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
# The report allows no script, so a page around it does the measuring.
MEASURE = """<!DOCTYPE html><meta charset="utf-8">{frames}<pre id="found"></pre><script>
onload = () => {{ found.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(
  ({{contentDocument: page}}) => ({{
    title: page.title,
    heading: page.querySelector("h1").textContent,
    scripts: page.scripts.length,
    overhang: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: [...page.images].map(i => [i.naturalWidth / i.naturalHeight, i.width / i.height]),
    lost: [...page.querySelectorAll("nav a")].filter(
      a => !page.querySelector(a.getAttribute("href"))).length,
  }}))); }};
</script>"""
# The page of MNRAS, with a margin for rounding.
PREAMBLE = r"""\documentclass[twocolumn,a4paper]{article}
\usepackage{booktabs,graphicx}
\setlength{\textwidth}{178.6mm}\setlength{\columnsep}{6.8mm}\setlength{\textheight}{235mm}
\setlength{\oddsidemargin}{-10mm}\setlength{\topmargin}{-15mm}\setlength{\parindent}{0pt}
\begin{document}
"""


def needs(*programs):
    missing = [program for program in programs if shutil.which(program) is None]
    return pytest.mark.skipif(bool(missing), reason=f"not on PATH: {', '.join(missing)}")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, errors="replace", timeout=180, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


@needs("chromium")
def test_the_page_in_a_browser_at_desktop_and_phone_width(hostile_report, tmp_path):
    # Inlined, away from its folder, the page also shows that it needs no other file.
    source = html.escape((hostile_report / "report.html").read_text("utf-8"))
    frames = "".join(f'<iframe width="{w}" srcdoc="{source}"></iframe>' for w in (1200, 360))
    (tmp_path / "measure.html").write_text(MEASURE.format(frames=frames), "utf-8")
    flags = [*CHROMIUM.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    dom = run("chromium", *flags, (tmp_path / "measure.html").as_uri())
    pages = json.loads(html.unescape(re.search(r'<pre id="found">(.*?)</pre>', dom)[1]))
    assert len(pages) == 2
    for page in pages:
        assert page["title"] == page["heading"] == HOSTILE[0]
        assert page["scripts"] == page["overhang"] == page["lost"] == 0
        assert len(page["images"]) == len(list(hostile_report.glob("*.pdf")))
        for natural, shown in page["images"]:
            assert shown == pytest.approx(natural, rel=0.02)


@needs("pdflatex", "pdffonts", "pdftotext")
def test_tables_and_figures_compile_in_two_columns(hostile_report, tmp_path):
    shutil.copytree(hostile_report, tmp_path, dirs_exist_ok=True)
    value = Estimate(-0.0094, [-0.0071, -0.0094, -0.0117])
    name = "planck_2018_lensing+bao.desi_2024+sn.union3+DES_Y3_3x2pt"
    for stem, n_rows, n_columns in (("wide", 4, 11), ("long", 90, 7)):
        table = Table(["data", *["w0waCDM"] * n_columns], [[name, *[value] * n_columns]] * n_rows)
        (tmp_path / f"{stem}.tex").write_text(fitted(table, JOURNALS["MNRAS"]))

    floats, pages = [], []
    for path in sorted(tmp_path.glob("*.tex")):
        place, command = (
            re.search("^% For (.*);", path.read_text(), re.M)[1],
            rf"\input{{{path.name}}}",
        )
        if "outside a float" in place:
            pages.append(command)
        else:
            floats.append(("table" + "*" * ("table*" in place), command))
    for path in sorted(tmp_path.glob("*.pdf")):
        wide = float(path.read_bytes().partition(b"/MediaBox [")[2].split()[2]) > 300
        floats.append(("figure" + "*" * wide, rf"\includegraphics{{{path.name}}}"))
    body = [
        rf"\begin{{{f}}}\centering{c}\caption{{A.}}\end{{{f}}}Text.\clearpage" for f, c in floats
    ]
    assert len(pages) == 1
    text = "\n".join([PREAMBLE, *body, r"\onecolumn", *pages, r"\end{document}"])
    (tmp_path / "paper.tex").write_text(text)

    log = run("pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper", cwd=tmp_path)
    assert not re.findall(r"Overfull.*|Float too large.*", log)
    # Only the figures' fonts are ours: without cm-super, TeX sets its own dollar sign as a bitmap.
    fonts = [
        line for line in run("pdffonts", "paper.pdf", cwd=tmp_path).split("\n") if "STIX" in line
    ]
    assert fonts and all("TrueType" in line for line in fonts)
    printed = run("pdftotext", "paper.pdf", "-", cwd=tmp_path)
    assert "=1+1" in printed and "<script>" in printed


def test_the_gallery_makes_every_image_that_the_manual_shows(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["gallery.py", str(tmp_path), "--nlive", "100"])
    runpy.run_path(str(ROOT / "examples/gallery.py"), run_name="__main__")
    made = {path.name for path in tmp_path.iterdir()}
    assert made == {path.name for path in (ROOT / "docs/gallery").iterdir()}
    assert made == set(re.findall(r"gallery/([\w-]+\.png)", (ROOT / "docs/figures.md").read_text()))
    for path in tmp_path.iterdir():
        with Image.open(path) as image:
            assert len(image.getcolors()) > 20
