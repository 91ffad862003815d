"""The paper's results, one module each."""

# The released configuration has no stopping rule, so these are ours.
FULL_EPOCHS = 1500
TUNED_EPOCHS = 60
QUICK_EPOCHS = 10
