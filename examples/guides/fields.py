"""The recurring patterns of the wind over the tropical Pacific, from a netCDF file."""

import argparse

import numpy as np
import xarray as xr

import flashsom
from flashsom import plot

# Debian's and Ubuntu's package ferret-datasets puts it here.
WINDS = "/usr/share/ferret-vis/data/monthly_navy_winds.cdf"


def pacific_anomalies(path: str) -> xr.Dataset:
    """The eastward and northward wind, less the mean of each calendar month."""
    winds = xr.load_dataset(path).rename(TIME="time", FNOCY="lat", FNOCX="lon")
    winds = winds.sel(lat=slice(-20, 20), lon=slice(130, 270))
    anomalies = winds.groupby("time.month") - winds.groupby("time.month").mean()
    anomalies["UWND"].attrs = {"long_name": "eastward wind anomaly", "units": "m/s"}
    anomalies["VWND"].attrs = {"long_name": "northward wind anomaly", "units": "m/s"}
    return anomalies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", default=WINDS, help="monthly_navy_winds.cdf")
    anomalies = pacific_anomalies(parser.parse_args().path)
    eastward, northward = anomalies["UWND"], anomalies["VWND"]

    # Squared differences are to count by area, and `scale` divides a difference before that.
    area = np.cos(np.deg2rad(eastward.lat))
    som = flashsom.SOM((3, 4), scale=1 / np.sqrt(area), random_state=0).fit(eastward)

    plot.fields(som, eastward).savefig("fields-patterns.png", dpi=150)
    plot.fields(som, eastward, values=northward).savefig("fields-composites.png", dpi=150)
    plot.transitions(som, eastward).figure.savefig("fields-transitions.png", dpi=150)
    plot.mesh(som, projection="sammon").figure.savefig("fields-sammon.png", dpi=150)

    som.to_xarray().to_netcdf("fields-patterns.nc")
    som.aggregate(eastward, values=northward).to_netcdf("fields-composites.nc")

    for month in ("1983-01", "1988-12"):
        (unit,) = som.predict(eastward.sel(time=month))
        print(f"{month} has pattern {unit}")


if __name__ == "__main__":
    main()
