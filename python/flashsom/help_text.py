"""What `help()` shows: plain signatures, and one text for each parameter that many names share."""

import inspect
from collections.abc import Callable, Mapping
from string import Template
from typing import Any, TypeVar

Named = TypeVar("Named", bound=Callable[..., Any])

_SHARED = {
    "X": """X : array-like of shape (n_samples, n_features)
    The rows, as an array or in any other form that `SOM` takes, such as a DataFrame or a path.""",
    "ignored": """y : ignored
    It is there because scikit-learn passes it.""",
    "sample_weight": """sample_weight : array-like of shape (n_samples,), optional
    How much each row counts. Only the ratios matter, and 0 leaves a row out.""",
    "by": """by : array-like of shape (n_samples,), str or list of str, optional
    A group for each row, or the name of a column or an annotation of `X`, such as `"sample"` or
    a field's `"time.season"`. Several names, or a DataFrame, group by each combination that
    occurs. Rows without a group are skipped.""",
    "values": """values : array-like of shape (n_samples, ...), AnnData, str or list, optional
    The numbers to summarize, by default the rows themselves. Names choose columns, annotations
    or a variable of `X`, in the file's units, and need not be features. A field must have the
    times of `X`, and without `by` gives a DataArray of composites.""",
    "stat": """stat : str or callable, default="mean"
    `"mean"`, `"median"`, `"sum"`, `"count"`, `"std"`, `"var"`, `"min"`, `"max"`, or a function
    that turns a vector into a number. `"std"` and `"var"` divide by n, not by n − 1. Missing
    cells are skipped. Where no value is left, the count is 0 and the others are NaN.""",
    "fitted": """som : SOM
    A fitted map, or a clustering, classifier or regressor that holds one.""",
    "untrained": """som : SOM, optional
    The map, of which a clone is trained. By default it is `SOM()`. A parameter search reaches
    its parameters as `som__shape`, `som__sigma` and so on.""",
    "random_state": """random_state : int, RandomState or Generator, optional
    If given, it replaces the map's own.""",
    "fused": """Under `"cosine"` and `"correlation"`, each row is normalized to length 1,
trained beside its target by Euclidean distance, and predicted by the map's metric. Correlation
needs dense rows. `"manhattan"` and `"chebyshev"` measure the features and the target together, and
`supervision` is still a share of the variance.

An `init` array covers only the features, and the target starts at its mean. A row without a
best-matching unit is left out of training. Large data is read in chunks, but the target is held in
memory, at 8 bytes for each row and each class or target.""",
    "features_in": """n_features_in_ : int
    The number of features.
feature_names_in_ : ndarray of shape (n_features,)
    The features' names. It is set only if the training data had names.""",
}


def documented(named: Named, shared: Mapping[str, str] = _SHARED) -> Named:
    """Fill in each `$name` of a docstring, and leave the types to it.

    For a class, this covers its public methods, which inherit a docstring if they have none.
    """
    if named.__doc__:
        named.__doc__ = Template(inspect.cleandoc(named.__doc__)).substitute(shared)
    if inspect.isclass(named):
        for name, member in vars(named).items():
            if name == "__init__" or not name.startswith("_"):
                # scikit-learn wraps some methods, and its wrappers have their own copy of the text.
                for function in filter(inspect.isfunction, {member, inspect.unwrap(member)}):
                    if name != "__init__" and not function.__doc__:
                        function.__doc__ = getattr(super(named, named), name, function).__doc__
                    documented(function, shared)
    else:
        typed = inspect.signature(named).parameters.values()
        plain = inspect.Signature([each.replace(annotation=each.empty) for each in typed])
        named.__signature__ = plain  # type: ignore[attr-defined]
    return named
