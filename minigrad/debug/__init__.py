"""Tools for looking at graphs and for checking them. Nothing else in the engine needs these."""
