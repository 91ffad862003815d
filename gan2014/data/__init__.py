"""Images: reading them from files, and the data sets that ship with the package."""
