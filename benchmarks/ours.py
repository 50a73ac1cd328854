"""The flashsom calls that several suites time."""

import functools
from unittest import mock

import flashsom
from flashsom import _core


def batch_fit(X, start, sigmas, sample_weight=None, **parameters):
    som = flashsom.SOM(start.shape[:2], init=start, sigma=sigmas, verbose=False, **parameters)
    return som.fit(X, sample_weight=sample_weight).weights_


def plain_batch_fit(X, start, sigmas):
    """The same fit with a search that computes all n × K distances."""
    with mock.patch.object(_core, "Device", functools.partial(_core.Device, prune=False)):
        return batch_fit(X, start, sigmas)


@functools.cache
def default_map(workload):
    return flashsom.SOM(workload.shape, random_state=0, verbose=False).fit(workload.X)
