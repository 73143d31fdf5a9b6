"""The bar and line charts in docs/."""

from pathlib import Path

lazy from matplotlib.figure import Figure

type Bars = dict[str, float]  # by label
type Series = dict[str, dict[int, float]]  # by label, then by x value

_HIGHLIGHTED_PREFIXES = ("astvec", "xastnn", "astnn", "gte")
_TICK_FORMAT = "{x:g}"  # plain numbers, even on a logarithmic axis
_MAX_LINEAR_RATIO = 50  # bars that differ by more get a logarithmic axis


def save_bar_chart(panels: dict[str, Bars], path: Path) -> None:
    """Draw a horizontal bar chart per title in `panels`, with astvec's bars highlighted."""
    heights = [len(bars) + 1 for bars in panels.values()]
    figure = Figure((7, 0.27 * sum(heights) + 0.4 * len(heights)), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, bars) in zip(grid, panels.items(), strict=True):
        labels = sorted(bars, key=bars.__getitem__, reverse=True)
        values = [bars[label] for label in labels]
        colors = ["C0" if _is_highlighted(label) else "0.65" for label in labels]
        axes.bar_label(axes.barh(labels, values, color=colors), fmt="{:.3g}", padding=3)
        if values[0] > _MAX_LINEAR_RATIO * values[-1]:
            axes.set_xscale("log")
        axes.set_title(title, loc="left", fontsize=10)
        axes.xaxis.set_major_formatter(_TICK_FORMAT)
        axes.margins(x=0.1)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def _is_highlighted(label: str) -> bool:
    """Return whether a bar shows astvec. "Algorithm 2" is the paper's reference implementation."""
    return label.startswith(_HIGHLIGHTED_PREFIXES) and "Algorithm" not in label


def save_line_chart(panels: dict[str, Series], x_label: str, path: Path) -> None:
    """Draw a line chart with a logarithmic x axis per y label in `panels`."""
    figure = Figure((max(5.5, 4.2 * len(panels)), 3), layout="constrained")
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (y_label, series) in zip(grid, panels.items(), strict=True):
        for label, points in series.items():
            x_values = list(map(int, points))  # keys read from JSON are strings
            axes.semilogx(x_values, list(points.values()), "o-", label=label)
        x_ticks = sorted({int(key) for points in series.values() for key in points})
        axes.set(xlabel=x_label, ylabel=y_label, xticks=x_ticks, ylim=0)
        axes.minorticks_off()
        axes.xaxis.set_major_formatter(_TICK_FORMAT)
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
