"""Reverse-mode differentiation, and its check against finite differences."""
