"""Sphinx's settings. `sphinx-build -W docs build/site` builds the manual, with no network."""

import sys
from pathlib import Path

from sphinx_gallery.sorting import ExplicitOrder

import flashsom

sys.path.insert(0, str(Path(__file__).parent / "site"))

project = "flashsom"
release = flashsom.__version__
extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "myst_parser",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
    "reference_pages",
    "repository_links",
]
exclude_patterns = ["site"]
templates_path = ["site/templates"]
default_role = "literal"
smartquotes = False  # They would turn `--flag` into a dash, and curl the quotes of a default.
myst_heading_anchors = 4

autodoc_typehints = "none"
autosummary_generate = False
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples/gallery",
    "gallery_dirs": "gallery",
    "backreferences_dir": "generated/examples",
    "filename_pattern": ".",
    "within_subsection_order": ExplicitOrder([*(f"{k}.py" for k in flashsom.plot.KINDS), "*"]),
    "image_scrapers": ("gallery_pictures.save_animation", "matplotlib"),
    "thumbnail_size": (480, 336),
    "capture_repr": (),
    "remove_config_comments": True,
    "download_all_examples": False,
    "notebook_extensions": set(),
    "write_computation_times": False,
    "min_reported_time": 3600,
    "show_signature": False,
}

html_theme = "pydata_sphinx_theme"
html_title = f"flashsom {release}"
html_static_path = ["site/static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
html_sidebars = {"**": ["contents"]}
html_context = {"default_mode": "light"}
html_theme_options = {"navbar_center": [], "footer_start": [], "footer_end": []}
