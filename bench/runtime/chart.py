#!/usr/bin/env python3
"""Draws the JSON of kiln-bench-runtime as an SVG chart, on standard output."""

import argparse
import json
from html import escape
from pathlib import Path

COLOURS = ["#2a7ab9", "#e08a1e", "#5a9e55", "#9467bd"]
LABEL_WIDTH = 250
SCALE = 380  # pixels for a ratio of 1
LARGEST_RATIO = 1.3
BAR = 11
TOP = 64


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def position(ratio: float) -> float:
    return LABEL_WIDTH + SCALE * min(ratio, LARGEST_RATIO)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    results = json.loads(parser.parse_args().json.read_text())
    if results.get("version") != 1:
        raise SystemExit("this is not version 1 of the benchmark's JSON")
    devices = results["devices"]
    names = ", ".join(dict.fromkeys(device["name"] for device in devices))
    title = f"Kiln over its baseline on {names}: shorter is better, and a tick is the target"
    parts = [text(12, 22, title, 'font-weight="bold"')]
    bars: dict[str, list[tuple[str, float, float]]] = {}
    for index, device in enumerate(devices):
        colour = COLOURS[index % len(COLOURS)]
        x = LABEL_WIDTH + 100 * index
        parts += [box(x, 35, BAR, BAR, colour), text(x + 16, 45, device["backend"])]
        for row in device["rows"]:
            bars.setdefault(row["work"], []).append((colour, row["ratio"], row.get("target", 0)))
    width = position(LARGEST_RATIO) + 50
    y = TOP
    for work, group in bars.items():
        parts.append(text(LABEL_WIDTH - 8, y + len(group) * BAR / 2 + 4, work, 'text-anchor="end"'))
        for colour, ratio, target in group:
            parts.append(box(LABEL_WIDTH, y, position(ratio) - LABEL_WIDTH, BAR - 1, colour))
            if 0 < target <= LARGEST_RATIO:
                parts.append(box(position(target), y, 2, BAR - 1, "#000"))
            parts.append(text(width - 42, y + 9, f"{ratio:.2f}", 'font-size="10"'))
            y += BAR
        y += 9
    parts += [
        box(position(1), TOP - 6, 1, y - TOP + 6, "#999"),
        text(position(1), y + 14, "baseline", 'text-anchor="middle"'),
    ]
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{y + 24}"', end=" ")
    print('font-family="sans-serif" font-size="12">')
    print(box(0, 0, width, y + 24, "#fff"), *parts, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
