"""The networks, the game between them, and the recipes that size them."""
