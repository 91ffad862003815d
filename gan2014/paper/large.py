"""What the TFD and CIFAR-10 experiments share: their lengths, and their narrow versions."""

from dataclasses import replace

from gan2014.data.datasets import Dataset
from gan2014.models.catalogue import RECIPES
from gan2014.models.game import Recipe

# TFD's is the authors', for its second stage. They give no rule for CIFAR-10, so those are ours.
FULL_EPOCHS = {"tfd": 22, "cifar-dense": 300, "cifar-conv": 300}
NARROW_WIDTHS = {"tfd": 1 / 16, "cifar-dense": 1 / 16, "cifar-conv": 1 / 8}
QUICK_IMAGES = 10_000


def narrow_recipe(name: str) -> Recipe:
    """The same kinds of layer, small enough to give a picture in minutes.

    TFD's recipe is only narrowed. CIFAR-10's are tuned too: as released and narrowed, their G
    comes to ignore z, or their D stays at chance, for longer than such a run lasts.
    """
    recipe = RECIPES[name].narrowed(NARROW_WIDTHS[name])
    if name == "tfd":
        return recipe
    if name == "cifar-dense":
        recipe = replace(recipe, learning_rate=0.15, discriminator_rate=0.15, batch_size=64)
        ranges = 0.17, 1.0, 0.15
    else:
        recipe = replace(
            recipe, optimiser="adam", learning_rate=1e-3, discriminator_rate=0.3, batch_size=32
        )
        ranges = 0.17, 0.7, 0.5
    # Large weights and negative biases: few hidden units fire, and which ones depends on z.
    starts = zip(recipe.generator, ranges, (-1.2, -3.0, 0.0), strict=True)
    layers = tuple(replace(layer, init_range=r, init_bias=b) for layer, r, b in starts)
    return replace(recipe, generator=layers)


def quick_subset(dataset: Dataset) -> Dataset:
    return replace(dataset, train=dataset.train[:QUICK_IMAGES], train_labels=None)
