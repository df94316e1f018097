#!/usr/bin/env python3
"""Fits the values marked `fitted` in configs/ to measured curves, and reports the errors.

Each CURVES is a folder of scenarios with a `predicted` metric, each beside a NAME.measured.csv that has
its axes and a `measured` column. docs/accuracy.md describes the method.
"""

import argparse
import csv
import hashlib
import itertools
import json
import math
import os
import re
import statistics
import subprocess
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from picture import Comparison, draw

Keys = dict[str, Any]
TOLERANCE = 0.005
MOST_TRIALS = 4
# Two measurements are ranked only if they differ by this share.
DISTINCT = 0.1


@dataclass(frozen=True)
class Point:
    scenario: Path
    gpu: str
    axes: tuple[tuple[str, str], ...]
    measured: float
    # The axes that `predicted` compares along, which must stay swept.
    swept: frozenset[str]


def read_points(folder: Path) -> list[Point]:
    points = []
    for scenario in sorted(folder.glob("*.toml")):
        document = tomllib.loads(scenario.read_text())
        gpu = document["gpu"]
        if gpu.endswith(".toml"):
            gpu = str((scenario.parent / gpu).resolve().with_suffix(""))
        swept = frozenset(document.get("study", {}).get("baseline", {}))
        with scenario.with_suffix(".measured.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                measured = float(row.pop("measured"))
                points.append(Point(scenario, gpu, tuple(row.items()), measured, swept))
    return points


def flatten(table: Keys, prefix: str = "") -> Keys:
    keys: Keys = {}
    for name, value in table.items():
        keys |= flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return keys


class Model:
    """The simulator with the GPU files as they are on disk, not as they were built in."""

    def __init__(self, binary: Path, configs: Path, cache: Path) -> None:
        self.binary, self.configs, self.cache = binary, configs, cache
        self.build = hashlib.sha256(binary.read_bytes()).hexdigest()
        cache.mkdir(parents=True, exist_ok=True)

    def own_keys(self, name: str) -> Keys:
        return flatten(tomllib.loads((self.configs / f"{name}.toml").read_text()))

    def keys(self, name: str) -> Keys:
        own, inherited = self.own_keys(name), Keys()
        bases = own.pop("extends", [])
        for base in [bases] if isinstance(bases, str) else bases:
            inherited |= self.keys(base)
        return inherited | own

    def write(self, name: str, key: str, value: float) -> None:
        path = self.configs / f"{name}.toml"
        line = re.compile(rf"^{re.escape(key)} = \S+ *(?=#.*fitted)", re.MULTILINE)
        text, count = line.subn(f"{key} = {value}".ljust(36) + " ", path.read_text())
        if count != 1:
            raise SystemExit(f"{path} has no `{key}` that is marked as fitted")
        path.write_text(text)

    def predict(self, point: Point) -> float:
        keys = self.keys("parts/common") | self.keys(point.gpu)
        gpu = "".join(f"{key} = {json.dumps(value)}\n" for key, value in sorted(keys.items()))
        inputs = f"{self.build}{gpu}{point.scenario.read_text()}{point.axes}"
        known = self.cache / hashlib.sha256(inputs.encode()).hexdigest()
        if not known.exists():
            with tempfile.TemporaryDirectory() as out:
                Path(out, "gpu.toml").write_text(gpu)
                pinned = [(axis, value) for axis, value in point.axes if axis not in point.swept]
                settings = [f"--set={key}={value}" for key, value in (("gpu", f"{out}/gpu.toml"), *pinned)]
                command = [str(self.binary), "run", str(point.scenario), "--out", out, "--no-plots", *settings]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                with Path(out, point.scenario.stem, "results.csv").open(newline="") as file:
                    rows = list(csv.DictReader(file))
                wanted = [(axis, value) for axis, value in point.axes if axis in point.swept]
                row = next(row for row in rows if all(row[axis] == value for axis, value in wanted))
                known.write_text(row["predicted"])
        return float(known.read_text())

    def ratios(self, points: list[Point]) -> list[float]:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return [got / point.measured for got, point in zip(pool.map(self.predict, points), points)]


def select(points: list[Point], names: list[str]) -> list[Point]:
    """Points by `CURVE VALUE...`: a scenario's name and the values of its axes."""
    return [p for p in points if " ".join([p.scenario.stem, *(value for _, value in p.axes)]) in names]


def fit(model: Model, step: Keys, points: list[Point]) -> None:
    """Moves one value, by the secant method, until its points are right on average."""
    name, key, (low, high) = step["file"], step["key"], step["within"]
    is_whole = isinstance(low, int)
    value, tried = model.own_keys(name)[key], dict[float, float]()
    while value not in tried and len(tried) < MOST_TRIALS:
        model.write(name, key, value)
        bias = tried[value] = statistics.mean(map(math.log, model.ratios(points)))
        if abs(bias) < TOLERANCE:
            break
        others = sorted((abs(error), other) for other, error in tried.items() if error != bias)
        if others:
            other = others[0][1]
            value -= bias * (value - other) / (bias - tried[other])
        else:
            value += (high - low) / 10 * (1 if 2 * value < low + high else -1)
        value = min(max(round(value) if is_whole else float(f"{value:.3g}"), low), high)
    best = min(tried, key=lambda value: abs(tried[value]))
    model.write(name, key, best)
    print(f"{name}: {key} = {best}, off by {100 * tried[best]:+.1f}%", flush=True)


def mean_error(comparisons: list[Comparison]) -> str:
    errors = [abs(one.predicted / one.measured - 1) for one in comparisons]
    return f"{100 * statistics.mean(errors):.1f}% over {len(errors)} points" if errors else "no points"


def report(model: Model, points: list[Point], fitted: list[Point]) -> list[list[Comparison]]:
    """Prints the errors of one folder, and gives its curves."""
    curves = []
    for scenario in sorted({point.scenario for point in points}):
        own = [point for point in points if point.scenario == scenario]
        ratios = model.ratios(own)
        curves.append([Comparison(p.measured, p.measured * ratio, p in fitted) for p, ratio in zip(own, ratios)])
        errors = [f"{100 * (ratio - 1):+.0f}{'*' * (p in fitted)}" for p, ratio in zip(own, ratios)]
        print(f"{scenario.stem:30}{mean_error(curves[-1]).split()[0]:>6} ", *errors, flush=True)
    pairs = [pair for curve in curves for pair in itertools.combinations(curve, 2)]
    pairs = [(a, b) for a, b in pairs if abs(a.measured / b.measured - 1) > DISTINCT]
    in_order = sum((a.measured - b.measured) * (a.predicted - b.predicted) > 0 for a, b in pairs)
    every = [one for curve in curves for one in curve]
    print(f"mean error {mean_error(every)}; {in_order} of {len(pairs)} pairs in order")
    print(f"fitted to (*): {mean_error([one for one in every if one.is_fitted])}")
    print(f"the others: {mean_error([one for one in every if not one.is_fitted])}\n")
    return curves


def main() -> None:
    here = Path(__file__).resolve().parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["fit", "report"])
    parser.add_argument("curves", type=Path, metavar="CURVES", nargs="+")
    parser.add_argument("--picture", type=Path, help="an SVG file for `report` to draw, with a panel for each CURVES")
    parser.add_argument("--titles", nargs="+", help="the panels' titles, in place of the folders' names")
    parser.add_argument("--only", default="*", help="a glob over the curves to use")
    parser.add_argument("--without", default="", help="a glob over the curves to leave out")
    parser.add_argument("--plan", type=Path, default=here / "plan.toml")
    parser.add_argument("--configs", type=Path, default=here.parent, help="the GPU files to read and change")
    parser.add_argument("--binary", type=Path, default=here.parents[1] / "target/release/warpsim")
    parser.add_argument("--cache", type=Path, default=here.parents[1] / "target/calibration")
    options = parser.parse_args()
    model = Model(options.binary.resolve(), options.configs, options.cache)
    points = [p for folder in options.curves for p in read_points(folder) if fnmatch(p.scenario.stem, options.only)]
    points = [p for p in points if not fnmatch(p.scenario.stem, options.without)]
    plan = tomllib.loads(options.plan.read_text())["fit"]
    if options.action == "report":
        fitted = select(points, [name for step in plan for name in step["points"]])
        sets = [[p for p in points if p.scenario.parent == folder] for folder in options.curves]
        titles = options.titles or [folder.name for folder in options.curves]
        panels = {title: report(model, own, fitted) for title, own in zip(titles, sets, strict=True) if own}
        if options.picture:
            options.picture.write_text(draw(panels))
        return
    for step in plan:
        if chosen := select(points, step["points"]):
            fit(model, step, chosen)
        elif "prior" in step and options.without:
            model.write(step["file"], step["key"], step["prior"])


if __name__ == "__main__":
    main()
