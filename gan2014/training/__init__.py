"""From a recipe to a compiled training step."""
