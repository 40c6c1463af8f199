"""What the benchmarks of generated code share: their options, a quiet search, and a table printed as it grows."""

import argparse

import workbench as wb


def parse_options(description, targets, cases, trials=None):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--targets", nargs="+", metavar="TARGET", default=targets, help=f"default: {' '.join(targets)}")
    parser.add_argument("--cases", nargs="+", metavar="KERNEL", choices=cases, default=cases, help=", ".join(cases))
    parser.add_argument(
        "--trials", type=int, default=trials, help=f"for each search; default: {trials or 'as wb.tune'}"
    )
    return parser.parse_args()


def search(workload, target, trials, **options):
    """From an empty log. The baselines are left out, as costing scalar code takes long."""
    return wb.tune(workload, target, trials, baselines=False, progress=False, **options)


def cost_of(variant):
    """What the winner is chosen by."""
    return variant.seconds if variant.target.name == "host" else variant.cycles


def cost_unit(target):
    return "seconds, timed" if target == "host" else "cycles with memory, modelled"


def print_header(title, *columns):
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells):
    print(f"| {' | '.join(map(_text, cells))} |", flush=True)


def _text(cell):
    if isinstance(cell, bool):
        return "yes" if cell else "**no**"
    if isinstance(cell, int | float):
        return f"{cell:,.0f}" if cell >= 1000 else f"{cell:.4g}"
    return "" if cell is None else cell
