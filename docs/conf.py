"""Build the manual with ``sphinx-build -W docs docs/_build``."""

project = "gan2014"
author = copyright = "the gan2014 contributors"
exclude_patterns = ["_build"]
highlight_language = "python"
