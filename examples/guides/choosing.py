"""Choose a map's size and its final σ by cross-validation, on a measure that asks for order."""

import argparse

import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, KFold

import flashsom

SIDES = (6, 12, 18)
FINAL_SIGMAS = (0.2, 0.6, 1.2, 2.4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="a data file (default: scikit-learn's digits)")
    path = parser.parse_args().data
    X = flashsom.read(path).X if path else load_digits().data

    candidates = [
        {"shape": [(side, side)], "sigma": [(max(side / 4, end), end) for end in FINAL_SIGMAS]}
        for side in SIDES
    ]
    measures = {
        "quantization": lambda som, X, y=None: som.score(X),
        "topographic": lambda som, X, y=None: -som.topographic_error(X),
        "Kaski-Lagus": flashsom.metrics.scorer("kaski_lagus_error"),
    }
    search = GridSearchCV(
        flashsom.SOM(scale="std" if path else None, random_state=0),
        candidates,
        scoring=measures,
        refit="Kaski-Lagus",
        cv=KFold(3, shuffle=True, random_state=0),
    ).fit(X)

    results = search.cv_results_
    tried = [(each["shape"][0], each["sigma"][1]) for each in results["params"]]
    errors = pd.DataFrame(
        {name: abs(results[f"mean_test_{name}"]) for name in measures},
        pd.MultiIndex.from_tuples(tried, names=["side", "final sigma"]),
    )
    errors.to_csv("choosing.csv")
    print("Errors on held-out rows:", errors.round(3), sep="\n")
    print("Least Kaski-Lagus error:", search.best_params_)


if __name__ == "__main__":
    main()
