"""Results as Markdown tables, printed a row at a time."""

import itertools

import flashsom


def text(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def print_tables(rows):
    """Print dicts as table rows. A change of keys starts a new table."""
    for columns, group in itertools.groupby(rows, key=tuple):
        print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
        for row in group:
            print(f"| {' | '.join(map(text, row.values()))} |", flush=True)


def verdict(met):
    return "met" if met else "**missed**"


def at_least(value, target):
    return f"≥ {text(target)}: {verdict(value >= target)}"


def at_most(value, target):
    return f"≤ {text(target)}: {verdict(value <= target)}"


def errors(weights, X):
    """The quantization and topographic errors of a rectangular map, whoever trained it."""
    som = flashsom.SOM.from_weights(weights)
    return som.quantization_error(X), som.topographic_error(X)


def errors_text(pair):
    return "{:.4g}, {:.3f}".format(*pair)
