"""Where a model's cycles go, as a picture."""

from io import BytesIO

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from workbench.models.graph import OPTIONS, ModelError
from workbench.study.ranking import figure


class _Chart(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has started."""
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def chart(table: pd.DataFrame, title: str) -> Figure:
    panels = table[table["path"].notna()].groupby("target", sort=False)
    if not len(panels):
        raise ModelError("No layer has a valid trial yet, so there is nothing to plot.")
    picture = _Chart((9, 0.6 + 2.4 * len(panels)), layout="constrained")
    bars = {}
    for axes, (target, rows) in zip(picture.subplots(len(panels), squeeze=False).flat, panels, strict=True):
        unit = figure(rows)
        for kind, own in rows.groupby("operator", sort=False):
            bars[kind] = axes.bar(own["layer"], own[unit], color=f"C{list(OPTIONS).index(str(kind))}")
            axes.bar_label(bars[kind], [f"{share:.0%}" for share in own["share"]], fontsize=7)
        axes.set_title(f"{title} on {target} ({rows['source'].iloc[0]})", loc="left", parse_math=False)
        axes.set(xlabel="layer", ylabel=unit, xticks=rows["layer"][:: len(rows) // 40 + 1], ymargin=0.12)
        axes.yaxis.set_major_formatter(EngFormatter())
        axes.spines[["top", "right"]].set_visible(False)
    picture.legend(bars.values(), bars.keys(), loc="outside lower center", ncols=len(bars), frameon=False, fontsize=8)
    return picture
