"""
Patterns of a field
===================

`plot.fields` draws each unit's pattern on its coordinates, with the share of the times that it
matches best. Here a made-up pressure wave takes a random place on each day.
"""

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import flashsom

rng = np.random.default_rng(0)
lat = xr.DataArray(np.arange(20, 71, 2), dims="lat")
lon = xr.DataArray(np.arange(-70, 21, 2), dims="lon")
phase = xr.DataArray(rng.uniform(0, np.pi, 500), dims="time")
track = xr.DataArray(rng.uniform(35, 55, 500), dims="time")
pressure = 12 * np.sin(phase + lon / 14) * np.exp(-(((lat - track) / 12) ** 2))
pressure = pressure.assign_coords(lat=lat, lon=lon).assign_attrs(units="hPa").rename("Anomaly")

som = flashsom.SOM((3, 4), random_state=0).fit(pressure)
flashsom.plot.fields(som)
plt.show()
