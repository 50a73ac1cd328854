"""Raise an alarm when a process leaves the states that it was in during normal running."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import flashsom

FALSE_ALARMS = 0.01


def simulate_pump(minutes: int, seed: int, fault_from: int | None = None) -> pd.DataFrame:
    """A pump whose load and water vary. A failing bearing runs hotter than they explain."""
    rng = np.random.default_rng(seed)
    time = np.arange(minutes)
    load, water = 0.55 + 0.4 * np.sin(time / 47), 15 + 6 * np.sin(time / 131)
    wear = 0 if fault_from is None else np.clip((time - fault_from) / 60, 0, 1)
    return pd.DataFrame(
        {
            "flow": 120 * load + rng.normal(0, 2, minutes),
            "pressure": 6 - 3 * load**2 + rng.normal(0, 0.05, minutes),
            "current": 20 + 35 * load + rng.normal(0, 0.6, minutes),
            "water temperature": water + rng.normal(0, 0.1, minutes),
            "bearing temperature": 30 + water + 25 * load + 8 * wear + rng.normal(0, 0.4, minutes),
        }
    )


def read_table(path: str) -> pd.DataFrame:
    data = flashsom.read(path)
    return pd.DataFrame(data.X, columns=data.feature_names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", nargs=2, metavar=("NORMAL", "NEW"), help="default: simulated")
    if files := parser.parse_args().files:
        normal, new = map(read_table, files)
    else:
        normal, new = simulate_pump(8_000, seed=0), simulate_pump(600, seed=1, fault_from=400)

    # Rows close in time are alike, so the held-out ones are a stretch, not a random draw.
    split = len(normal) * 3 // 4
    som = flashsom.SOM((12, 12), scale="std", random_state=0).fit(normal[:split])
    threshold = np.nanquantile(som.winners(normal[split:])[0], 1 - FALSE_ALARMS)

    distances, units = (column[:, 0] for column in som.winners(new))
    alarm = distances > threshold
    log = pd.DataFrame({"distance": distances, "alarm": alarm})
    log.to_csv("monitoring-alarms.csv", index_label="row")
    print(f"Threshold {threshold:.3f}: {alarm.sum()} of {len(new)} new rows are over it.")
    if alarm.any():
        expected = som.weights_.reshape(-1, new.shape[1])[units[alarm]]
        residuals = ((new[alarm] - expected) / normal[:split].std()).mean()
        print("Mean residual of those rows, in standard deviations:")
        print(residuals.sort_values(key=abs, ascending=False).round(2).to_string())

    figure, (chart, sheet) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    chart.plot(distances, linewidth=0.8)
    chart.axhline(threshold, color="#d55e00", label="alarm threshold")
    chart.set(xlabel="row", ylabel="distance to the winner")
    chart.legend(frameon=False)
    flashsom.plot.trajectory(som, new, ax=sheet)
    figure.savefig("monitoring.png")


if __name__ == "__main__":
    main()
