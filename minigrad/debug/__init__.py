"""Tools for looking at graphs and for checking them."""
