"""The field's three plots: the share of frames that a tracker gets right, as the threshold moves."""

from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib import rc_context
from matplotlib.figure import Figure

from baselines.sot.measures import OVERLAPS, PIXELS, SIZES
from pathtracker.support.files import written_aside
from pathtracker.support.wording import counted

if TYPE_CHECKING:
    from baselines.sot.scores import Scores

CREATOR = "pathtracker sot score"
SUFFIXES = (".png", ".pdf", ".svg")
PANELS = {
    "AUC": ("Success", "Overlap threshold (IoU)", OVERLAPS, "AUC"),
    "precision": ("Precision", "Distance threshold (pixels)", PIXELS, "At 20 pixels"),
    "normalised_precision": ("Normalised precision", "Distance threshold (target sizes)", SIZES, "At 0.2"),
}
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)), (0, (1, 3)))
"""Lines differ without their colours too. Seven dashes and ten colours pair up in 70 ways."""
LONGEST_NAME = 60


def draw_curves(scores: "Scores") -> Figure:
    """A tracker has one style in every panel. Each legend ranks them, and stands clear of the lines."""
    combined = {tracker: scores.combined(tracker) for tracker in scores.measured}
    panel = max(3.5, 1.7 + 0.07 * max(len(_shortened(name)) for name in combined))  # inches, to fit a legend
    figure = Figure((3 * panel, 3.7 + 0.2 * len(combined)), dpi=150, layout="constrained")
    rows = figure.subplots(2, len(PANELS), height_ratios=(2.8, 0.3 + 0.2 * len(combined)))
    for axes, below, (measure, (title, label, thresholds, summary)) in zip(
        *rows, PANELS.items(), strict=True
    ):
        lines = {}
        for place, tracker in enumerate(combined):
            style = {"color": f"C{place}", "linestyle": DASHES[place % len(DASHES)], "clip_on": False}
            (lines[tracker],) = axes.plot(thresholds, scores.curve(tracker, measure), **style)
        axes.set_title(f"{title}, {counted(len(scores.sequences), 'sequence')}", fontsize=10)
        axes.set(xlabel=label, xlim=(0, thresholds[-1]), ylim=(0, 100))
        axes.grid(color="#ececec")
        axes.spines[["top", "right"]].set_visible(False)
        ranked = sorted(((row[measure], name) for name, row in combined.items()), key=lambda pair: -pair[0])
        below.axis("off")
        legend = below.legend(
            [lines[name] for _, name in ranked],
            [f"{score:.1f}  {_shortened(name)}" for score, name in ranked],
            title="Area under the curve" if scores.rules == ["trackingnet"] else summary,
            loc="upper left",
            alignment="left",
            frameon=False,
            borderaxespad=0,
            handlelength=3,
            fontsize=9,
        )
        legend.set_in_layout(False)
        for text in legend.get_texts():
            text.set_parse_math(False)  # A folder's name may hold dollar signs.
    rows[0][0].set_ylabel("Frames (%)")
    return figure


def _shortened(name: str) -> str:
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def save_plots(figure: Figure, path: Path) -> None:
    kind = path.suffix[1:].lower()
    with written_aside(path) as partial, rc_context({"pdf.fonttype": 42}):  # Journals refuse Type 3 fonts.
        figure.savefig(partial, format=kind, metadata={"Creator": CREATOR})


def is_our_plot(path: Path) -> bool:
    with path.open("rb") as file:
        return CREATOR.encode() in file.read(1 << 24)
