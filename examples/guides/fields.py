"""Recurring patterns in gridded fields that have land, clouds and cells of unequal area."""

import argparse

import numpy as np
from numpy.typing import NDArray

import flashsom

Floats = NDArray[np.float64]


def simulate_sea(months: int = 600) -> tuple[Floats, Floats]:
    """Temperature anomalies (time, latitude, longitude), north first, and their latitudes."""
    rng = np.random.default_rng(0)
    latitudes = np.linspace(70, -70, 29)
    lat, lon = np.meshgrid(latitudes, np.linspace(0, 1, 40), indexing="ij")

    def patch(north: float, east: float, tall: float, wide: float) -> Floats:
        return np.exp(-(((lat - north) / tall) ** 2) - ((lon - east) / wide) ** 2)

    modes = [1.6 * patch(0, 0.6, 16, 0.35), patch(38, 0.35, 18, 0.3) - patch(-38, 0.4, 18, 0.3)]
    fields = np.tensordot(rng.normal(size=(months, 2)), modes, 1)
    fields += rng.normal(0, 0.15, fields.shape)
    fields[:, patch(55, 0, 35, 0.2) + patch(-25, 1, 45, 0.16) > 0.4] = np.nan
    fields[rng.random(fields.shape) < 0.2] = np.nan
    return fields, latitudes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("npz", nargs="?", help="with `fields` and `latitudes` (default: simulated)")
    path = parser.parse_args().npz
    fields, latitudes = map(np.load(path).get, ("fields", "latitudes")) if path else simulate_sea()

    # Squared differences are to count by area, and `scale` divides a difference before that.
    area = np.cos(np.radians(latitudes))[:, None]
    scale = 1 / np.sqrt(np.maximum(area, 1e-6))
    som = flashsom.SOM((3, 4), scale=scale, random_state=0).fit(fields)
    print("Per cent of the time in each pattern:")
    print(np.round(100 * som.hits(fields) / len(fields), 1))

    patterns = flashsom.plot.images(som, cmap="RdBu_r", colorbar=True, label="anomaly")
    patterns.figure.savefig("fields-patterns.png", dpi=150)

    # Hiding known cells shows how far filled ones can be trusted.
    hidden = ~np.isnan(fields) & (np.random.default_rng(1).random(fields.shape) < 0.05)
    holed = np.where(hidden, np.nan, fields)
    filled = flashsom.SOM((10, 10), scale=scale, random_state=0).fit(holed).impute(holed)
    error = np.sqrt(np.mean((filled.reshape(fields.shape) - fields)[hidden] ** 2))
    print(f"RMS error of filled cells: {error:.2f}")
    print(f"Standard deviation of those cells: {fields[hidden].std():.2f}")


if __name__ == "__main__":
    main()
