"""A fitted map as a notebook shows it: a small picture beside its shape and errors."""

import base64
from html import escape
from typing import Any

from sklearn import get_config

# Larger maps would keep a cell waiting, and get the text alone.
_MOST_UNITS = 40_000
_MOST_WEIGHTS = 20_000_000


class ShownInNotebooks:
    """Comes before `BaseEstimator`, whose display remains that of an unfitted estimator."""

    @property
    def _repr_html_(self) -> Any:
        # With scikit-learn's `display="text"`, this raises the AttributeError that hides it.
        plain = super()._repr_html_  # type: ignore[misc]
        return lambda: _card(self) or plain()

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        if get_config()["display"] == "diagram" and (card := _card(self)):
            return {"text/plain": repr(self), "text/html": card}
        return super()._repr_mimebundle_(**kwargs)  # type: ignore[misc]


def _card(model: Any) -> str | None:
    som = getattr(model, "som_", model)
    if not hasattr(som, "map_"):
        return None
    picture, facts = _picture(model, som), _facts(model, som)
    lines = "".join(f"<div>{escape(fact)}</div>" for fact in facts)
    return (
        '<div style="display:flex;gap:1em;align-items:center;line-height:1.5">'
        f'{picture}<div><code style="white-space:pre-wrap">{escape(repr(model))}</code>{lines}'
        "</div></div>"
    )


def _facts(model: Any, som: Any) -> list[str]:
    fitted, errors = som.map_, som.history_["quantization_error"]
    rows, cols = fitted.grid.shape
    facts = [
        f"{rows} × {cols} units, {fitted.grid.lattice}, {fitted.grid.boundary}",
        f"{som.n_features_in_:,} feature{'s' * (som.n_features_in_ > 1)}",
    ]
    if hasattr(model, "cluster_names_"):
        facts[-1] += f", {model.n_clusters_:,} cluster{'s' * (model.n_clusters_ > 1)}"
    if fitted.errors:
        facts.append(f"quantization error {fitted.errors.quantization:.3g}")
        facts.append(f"topographic error {fitted.errors.topographic:.3f}")
    elif len(errors):
        facts.append(f"quantization error {errors[-1]:.3g} in the last epoch")
    return facts


def _picture(model: Any, som: Any) -> str:
    if som.map_.grid.units > _MOST_UNITS or som.weights_.size > _MOST_WEIGHTS:
        return ""
    from flashsom.plot.thumbnail import thumbnail

    name, width, png = thumbnail(model)
    return (
        '<div style="flex:none;text-align:center;font-size:smaller">'
        f'<img alt="{name}" width="{width}" '
        f'src="data:image/png;base64,{base64.b64encode(png).decode()}"><div>{name}</div></div>'
    )
