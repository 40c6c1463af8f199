"""Figures as tables."""

from statistics import geometric_mean

from .cases import HOST, HVX
from .ours import NAME


def in_units(case, target, figure):
    """The figure as people quote it, and its unit."""
    if target == HOST:
        return (2e-9 * case.macs / figure, "GOP/s") if case.macs else (1e6 * figure, "µs")
    tick = "packet" if target == HVX else "cycle"
    if case.macs:
        return case.macs / figure, f"MACs a {tick}"
    outputs = case.workload.outputs[0].size
    return (
        (128 * figure / outputs, "packets for 128 outputs") if target == HVX else (figure / outputs, "cycles an output")
    )


def method(target):
    return {HVX: "counted", HOST: "timed"}.get(target, "modelled")


def markdown(results):
    """A table for each target. Speed-up is the best peer's cost over ours."""
    parts = []
    for target, rows in results.groupby("target", sort=False):
        names = sorted(rows.contender.unique(), key=lambda name: (name != NAME, name.lower()))
        lines = [["Case", "Unit", *names, "Speed-up"], ["---"] * (len(names) + 3)]
        speedups = {}
        for (group, case), entries in rows.groupby(["group", "case"], sort=False):
            entries = entries.set_index("contender")
            cells = entries.value.map(lambda value: f"{value:.4g}".replace("nan", "failed"))
            speedup = entries.figure.drop(NAME, errors="ignore").min() / entries.figure.get(NAME, float("nan"))
            if speedup > 0:
                speedups.setdefault(group, []).append(speedup)
            ratio = f"{speedup:.2f}" if speedup > 0 else ""
            lines.append([case, entries.unit.max(), *(cells.get(name, "") for name in names), ratio])
        parts += [f"### {target} ({method(target)})", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
        parts += [
            f"Speed-up over {len(values)} {group} kernels: {geometric_mean(values):.2f} in geometric mean, "
            f"and {min(values):.2f} at least."
            for group, values in speedups.items()
        ]
    return "\n\n".join(parts) + "\n"
