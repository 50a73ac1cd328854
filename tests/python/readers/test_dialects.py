"""Random tables, written in random dialects, read back to their numbers."""

import gzip

import numpy as np
import pytest

from flashsom import read

WORDS = ["alpha", "Béta", "New York", "Smith, J", "a;b", 'say "hi"', "疽沪", "x_1", "lot 12 b"]
TITLES = ["Survey of 2021", "Exported on 2020-01-02, by the lab", "# a comment", "Results"]


def random_table(rng):
    rows, width = int(rng.choice([6, 15, 40, 400])), int(rng.integers(1, 7))
    columns = []
    for _ in range(width):
        digits = int(rng.choice([0, 1, 2, 3, 6]))
        column = np.round(
            rng.normal(rng.normal() * 5, 1, rows) * 10.0 ** rng.integers(0, 4), digits
        )
        if width > 1 and rng.random() < 0.4:
            column[1 + rng.choice(rows - 1, rows // 5, replace=False)] = np.nan
        columns.append((column, digits))
    X = np.column_stack([column for column, _ in columns])
    kept = ~np.isnan(X).all(axis=1)
    return X[kept], [digits for _, digits in columns]


def write_dialect(path, X, digits, rng):
    """Gives the names written, the text column, and the options that describe the dialect."""
    separator = str(rng.choice([",", ";", "\t", " ", "|"]))
    decimal = str(rng.choice([".", ","]))
    gap = str(rng.choice(["NA", "NaN", "?", ""] if separator != " " else ["NA", "NaN", "?"]))
    quote_all, headed = rng.random() < 0.2, rng.random() < 0.75
    names = [f"m{j}" if rng.random() < 0.7 else f"mass {j} (g)" for j in range(X.shape[1])]
    rows = [
        [
            gap if np.isnan(v) else f"{v:.{d}f}".replace(".", decimal)
            for v, d in zip(row, digits, strict=True)
        ]
        for row in X
    ]
    header, text = list(names), None
    if rng.random() < 0.5:
        at, text = int(rng.integers(0, len(names) + 1)), list(rng.choice(WORDS, len(X)))
        header.insert(at, "kind")
        for row, word in zip(rows, text, strict=True):
            row.insert(at, str(word))

    def line(cells):
        quoted = (
            '"' + c.replace('"', '""') + '"' if quote_all or separator in c or '"' in c else c
            for c in cells
        )
        return joint.join(quoted)

    joint = separator + " " * (rng.random() < 0.2)
    tail = [""] * int(rng.choice([0, 0, 1, 2]) if separator != " " else 0)
    lines = [line(row + tail) for row in rows]
    bare = separator * (len(header) + len(tail) - 1)
    for _ in range(int(rng.choice([0, 0, 1, 3]))):
        lines.insert(int(rng.integers(1, len(lines) + 1)), str(rng.choice(["", "  ", bare])))
    above = []
    if headed:
        above = [str(title) for title in rng.choice(TITLES, int(rng.choice([0, 0, 1, 2])))]
        if above and separator != " " and rng.random() < 0.5:
            above = [line([title] + [""] * (len(header) + len(tail) - 1)) for title in above]
        above += [""] * bool(above and rng.random() < 0.5)
        lines.insert(0, line(header + tail))
    end = str(rng.choice(["\n", "\r\n", "\r"]))
    data = (
        "\ufeff" * (rng.random() < 0.2) + end.join(above + lines) + end * int(rng.integers(0, 3))
    ).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    options = {"separator": separator, "decimal": decimal, "header": len(above) if headed else None}
    return names if headed else None, text, options


def check_seed(seed, folder):
    """Gives whether the reader had to ask."""
    rng = np.random.default_rng(seed)
    X, digits = random_table(rng)
    path = folder / str(rng.choice(["t.csv", "t.txt", "t.csv.gz"]))
    names, text, options = write_dialect(path, X, digits, rng)
    given = {}
    while True:
        try:
            data = read(path, **given)
            break
        except ValueError as error:
            asked = {
                key: options[key]
                for key in options.keys() - given.keys()
                if f"`{key}=" in str(error)
            }
            if not asked:
                raise
            given |= asked
    assert (data.X.shape, data.X.dtype) == (X.shape, X.dtype)
    np.testing.assert_allclose(data.X, X, rtol=1e-15, atol=0)
    assert data.feature_names == names
    assert data.annotations.to_numpy().ravel().tolist() == (text or [])
    return bool(given)


@pytest.mark.filterwarnings("ignore:The value")
def test_any_dialect_gives_the_same_numbers_or_names_the_option_that_does(tmp_path):
    asked = [check_seed(seed, tmp_path) for seed in range(200)]
    assert np.mean(asked) < 0.1
