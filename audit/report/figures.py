"""The paper's Figures 3 to 6, the curves against labels, and confusion matrices."""

import math
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from audit.analysis.paper_tables import contract_pairs
from audit.analysis.results import Absent, Place, Results, Value
from audit.analysis.table import capitalised
from audit.report.formats import printable

WIDTH = 11.0  # inches
MAX_PANELS, MAX_CLASSES_WITH_NUMBERS, MAX_CLASSES_WITH_NAMES = 24, 8, 20
BLUE, ORANGE, GREY, INK = "#2563b0", "#d9730d", "#8a93a0", "#1c2430"
OTHERS = ("#1a936f", "#8e5bb5", "#c2457b", "#7a6a2f")
_STYLE: dict[Any, object] = {
    "text.parse_math": False,  # a bundle's text stays text
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "hda-audit",
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c5cbd3",
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), "#c5cbd3"),
}


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    title: str
    note: str
    svg: bytes
    png: bytes


def draw_figures(results: Results, qualifiers: list[str]) -> Iterator[Picture]:
    """Those that have anything to show. Each carries the qualifiers, since a figure travels without its page."""
    budget = "the middle one of each context's budgets"
    figures: list[tuple[str, str, str, Callable[[Results], Figure | None]]] = [
        ("curves", "Score against labels", "Means over seeds, with one standard deviation shaded.", _curves),
        ("figure_03", "Figure 3. The anchor ladder", f"Mean scores at {budget}.", _ladder),
        ("figure_04", "Figure 4. Contract sensitivity", "The primary method under either contract.", _contracts),
        ("figure_05", "Figure 5. GapClosure by ratio", "0 is source-only, and 1 is the oracle.", _closures),
        ("figure_06", "Figure 6. Same-budget differences", "Above the grey band, adaptation wins.", _deltas),
        ("confusion", "Confusion matrices", f"The primary method at {budget}, in % of each true class.", _confusions),
    ]
    stamp = textwrap.shorten(printable("; ".join(qualifiers)), 150)
    for name, title, note, draw in figures:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            if not (figure := draw(results)):
                continue
            figure.text(0.995, 0.03 / figure.get_figheight(), stamp, ha="right", va="bottom", color="#a8480b", size=8.5)
            svg, png = BytesIO(), BytesIO()
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
            figure.savefig(png, format="png", dpi=130, metadata={"Description": stamp, "Software": None})
        shown = f" Only the first {MAX_PANELS} contexts are drawn." * (len(results.contexts) > MAX_PANELS)
        yield Picture(name, title, note + shown, svg.getvalue(), png.getvalue())


def _number(value: Value) -> float:
    """Matplotlib leaves out a point that is not a number."""
    return math.nan if isinstance(value, Absent) else value


def _label(words: str, length: int) -> str:
    return printable(words if len(words) <= length else words[: length - 1] + "…")


def _series(results: Results, measure: Callable[[Place], Value]) -> list[list[Place]]:
    """The primary method's places in each context where the measure has any value."""
    series = [results.primary(context) for context in results.contexts[:MAX_PANELS]]
    return [places for places in series if any(isinstance(measure(place), float) for place in places)]


def _middle(places: list[Place]) -> Place:
    return places[len(places) // 2]


def _grid(panels: int, columns: int, height: float, left: float = 0.75, gap: float = 0.62) -> tuple[Figure, list[Axes]]:
    """Margins are in inches. Fixing them takes a third of the time that an automatic layout does."""
    columns = min(columns, panels)
    rows = math.ceil(panels / columns)
    top, bottom, between = 0.68, 0.72, 0.72
    total = top + bottom + rows * height + (rows - 1) * between
    width = (WIDTH - left - 0.2 - (columns - 1) * gap) / columns
    figure = Figure(figsize=(WIDTH, total))
    corners = [(left + i % columns * (width + gap), top + i // columns * (height + between)) for i in range(panels)]
    return figure, [
        figure.add_axes((x / WIDTH, 1 - (y + height) / total, width / WIDTH, height / total)) for x, y in corners
    ]


def _legend(figure: Figure) -> Figure:
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="upper center", ncols=min(len(entries), 8), borderaxespad=0.3)
    return figure


def _curves(results: Results) -> Figure | None:
    matched = results.anchors.matched
    contexts = [context for context in results.contexts[:MAX_PANELS] if len(results.places(context, matched)) > 1]
    if not contexts:
        return None
    figure, panels = _grid(len(contexts), 4, 3.6 if len(contexts) < 3 else 1.9)
    colours = {matched: ORANGE}
    for axes, context in zip(panels, contexts, strict=True):
        for method in [matched, *results.methods(context, "primary", "coverage", "contributed")]:
            places = results.places(context, method)
            if len(places) > 1:
                colour = colours.setdefault(method, (BLUE, *OTHERS)[(len(colours) - 1) % (len(OTHERS) + 1)])
                labels = [place.labels for place in places]
                mean, deviation = (
                    np.array([_number(f(one)) for one in places]) for f in (results.mean, results.deviation)
                )
                axes.fill_between(labels, mean - deviation, mean + deviation, color=colour, alpha=0.14, linewidth=0)
                axes.plot(labels, mean, "o-", color=colour, markersize=4, label=results.name(method))
        places = results.places(context, matched)
        if isinstance(oracle := results.mean(places[0].of(results.anchors.oracle)), float):
            axes.axhline(oracle, color=INK, linestyle=":", linewidth=1, label="oracle")
        ticks = [place.labels for place in places[:: math.ceil(len(places) / (10 if len(contexts) < 3 else 4))]]
        axes.set(xscale="log", title=_label(context.id, 24))
        axes.set_xticks(ticks, [f"{labels:,}" for labels in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    for axes in panels[::4]:
        axes.set_ylabel(capitalised(results.metric))
    for axes in panels[-4:]:
        axes.set_xlabel("Target labels")
    return _legend(figure)


def _dots(results: Results, names: Sequence[str], rows: dict[tuple[str, str, str], list[Value]]) -> Figure:
    """A row of markers for each name. `rows` is keyed by label, marker and colour."""
    names = [_label(name, 60) for name in names]
    figure, (axes,) = _grid(1, 1, max(0.29 * len(names), 0.6), left=0.3 + 0.075 * max(map(len, names)))
    values = np.array([[_number(value) for value in row] for row in rows.values()])
    axes.hlines(range(len(names)), np.fmin.reduce(values), np.fmax.reduce(values), color="#d5dae1", linewidth=2)
    for (label, marker, colour), row in zip(rows, values, strict=True):
        if not np.isnan(row).all():
            face = "none" if marker == "D" else colour
            axes.plot(row, range(len(names)), marker, color=colour, mfc=face, mew=1.6, markersize=7.5, label=label)
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=capitalised(results.metric))
    axes.grid(axis="x")
    return _legend(figure)


def _ladder(results: Results) -> Figure | None:
    places, anchors = list(map(_middle, _series(results, results.mean))), results.anchors
    rungs = {
        ("source-only", "s", GREY): anchors.floor,
        ("CORAL", "^", GREY): anchors.alignment,
        ("adaptation", "o", BLUE): "",
        ("target-only", "D", ORANGE): anchors.matched,
        ("oracle", "|", INK): anchors.oracle,
    }
    rows = {key: [results.mean(place.of(method or place.method)) for place in places] for key, method in rungs.items()}
    names = [f"{place.context.id} · {results.name(place.method)} · {place.ratio}" for place in places]
    return _dots(results, names, rows) if places else None


def _contracts(results: Results) -> Figure | None:
    pairs = list(contract_pairs(results, results.contexts[:MAX_PANELS]))
    pairs = [pair for pair in pairs if pair[0] == _middle(results.primary(pair[0].context))]
    rows = {
        ("Intersection", "o", BLUE): [results.mean(intersection) for intersection, _ in pairs],
        ("Union", "D", OTHERS[0]): [results.mean(union) for _, union in pairs],
    }
    if not any(isinstance(value, float) for row in rows.values() for value in row):
        return None
    return _dots(results, [f"{results.domains(place.context)} · {place.ratio}" for place, _ in pairs], rows)


def _bars(results: Results, measure: Callable[[Place], Value], label: str, band: float = 0) -> Figure | None:
    """A group of bars for each context, darker as the budget grows."""
    if not (series := _series(results, measure)):
        return None
    figure, (axes,) = _grid(1, 1, 2.9)
    ratios = sorted({place.ratio for places in series for place in places}, key=lambda ratio: -float(ratio[2:]))
    width = 0.75 / max(3, *map(len, series))
    for rank, ratio in enumerate(ratios):
        bars = [
            (index + (order - (len(places) - 1) / 2) * width, _number(measure(place)))
            for index, places in enumerate(series)
            for order, place in enumerate(places)
            if place.ratio == ratio
        ]
        shade = matplotlib.colormaps["Blues"](0.3 + 0.65 * (rank + 0.5) / len(ratios))
        axes.bar([x for x, _ in bars], [height for _, height in bars], width * 0.92, color=shade, label=ratio)
    if band:
        axes.axhspan(-band, band, color=GREY, alpha=0.22, linewidth=0, zorder=0.6, label=f"tie: within {band:g}")
    axes.axhline(0, color=INK, linewidth=0.8)
    length = max(4, 110 // len(series))
    names = [f"{_label(one[0].context.id, length)}\n{_label(results.name(one[0].method), length)}" for one in series]
    axes.set_xticks(range(len(series)), names)
    axes.set(ylabel=label, xlim=(-0.6, len(series) - 0.4))
    axes.grid(axis="y")
    return _legend(figure)


def _closures(results: Results) -> Figure | None:
    return _bars(results, results.gap, "GapClosure")


def _deltas(results: Results) -> Figure | None:
    def delta(place: Place) -> Value:
        """A bar above a collapsed baseline would be a win in all but name."""
        direction = results.direction(place)
        return direction if isinstance(direction, Absent) else results.delta(place)

    return _bars(results, delta, "Δ GapClosure, against target-only", results.study.tie_tolerance)


def _confusions(results: Results) -> Figure | None:
    places = map(_middle, _series(results, results.mean))
    found = [(place, runs) for place in places if not isinstance(runs := results.runs(place), Absent)]
    if not found:
        return None
    figure, panels = _grid(len(found), 4, 3.2 if len(found) < 3 else 1.6, left=1.2, gap=0.85)
    for axes, (place, runs) in zip(panels, found, strict=True):
        counts = np.sum([run.confusion for run in runs], axis=0)
        shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=115, interpolation="none")
        classes = [_label(name, 12) for name in results.study.classes_of(place.context)]
        if len(classes) <= MAX_CLASSES_WITH_NAMES:
            axes.set_xticks(range(len(classes)), classes, rotation=30, ha="right", rotation_mode="anchor", size=8)
            axes.set_yticks(range(len(classes)), classes, size=8)
        for true, predicted in np.argwhere(shares >= 0.5) if len(classes) <= MAX_CLASSES_WITH_NUMBERS else []:
            share = shares[true, predicted]
            axes.text(
                predicted, true, f"{share:.0f}", ha="center", va="center", size=8, c="white" if share > 60 else INK
            )
        axes.set_title(_label(f"{place.context.id} · {results.name(place.method)} · {place.ratio}", 28))
    figure.text(0.5, 1 - 0.2 / figure.get_figheight(), "Rows: true class. Columns: predicted class.", ha="center")
    return figure
