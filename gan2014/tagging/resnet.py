"""ResNet-18 (He et al., 2016) on minigrad, up to the pooled units that feed its classifier."""

from collections.abc import Mapping

import numpy as np

import minigrad as mg
import minigrad.tensor as T
from gan2014.errors import Error

REPOSITORY = "timm/resnet18.a1_in1k"
STAGES, BLOCKS = 4, 2
# Of ImageNet's red, green and blue, on 0..255.
MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32)
NORM_EPSILON = 1e-5

Weights = Mapping[str, np.ndarray]  # Under the names that timm and torchvision give them.


def pretrained_weights() -> Weights:
    """The ImageNet weights, from Hugging Face's cache, which fetches them once (47 MB)."""
    try:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file
    except ImportError:
        raise Error("reading photos needs this package's `tags` extra; install it") from None
    try:
        return load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    except OSError as error:
        cause = " ".join(str(error).split())
        raise Error(f"could not fetch {REPOSITORY} from Hugging Face: {cause}") from None


def compile_resnet(weights: Weights, backend: str = "auto") -> mg.Function:
    """A function from uint8 photos of (photo, row, column, colour) to a row of features each."""
    photos = T.tensor4("photos", dtype="uint8")
    scaled = (T.cast(photos, "float32") - MEAN) / DEVIATION
    return mg.function([photos], resnet(scaled.dimshuffle(0, 3, 1, 2), weights), backend=backend)


def resnet(x: mg.Variable, weights: Weights) -> mg.Variable:
    """The features of standardised images of (image, channel, row, column)."""
    x = T.nnet.relu(_convolve(x, weights, "conv1", "bn1", stride=2))
    x = T.signal.pool.pool_2d(x, (3, 3), ignore_border=True, stride=(2, 2), pad=(1, 1))
    for stage in range(1, STAGES + 1):
        for block in range(BLOCKS):
            stride = 2 if stage > 1 and block == 0 else 1
            x = _residual_block(x, weights, f"layer{stage}.{block}", stride)
    return x.mean(axis=(2, 3))


def _residual_block(x: mg.Variable, weights: Weights, name: str, stride: int) -> mg.Variable:
    change = T.nnet.relu(_convolve(x, weights, f"{name}.conv1", f"{name}.bn1", stride))
    change = _convolve(change, weights, f"{name}.conv2", f"{name}.bn2", stride=1)
    if stride > 1:
        x = _convolve(x, weights, f"{name}.downsample.0", f"{name}.downsample.1", stride)
    return T.nnet.relu(x + change)


def _convolve(x: mg.Variable, weights: Weights, name: str, norm: str, stride: int) -> mg.Variable:
    """A convolution and its batch norm. A frozen norm is affine, so it folds into the filters."""
    scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + NORM_EPSILON)
    shift = weights[f"{norm}.bias"] - scale * weights[f"{norm}.running_mean"]
    # Kept in the order that a convolution multiplies them in, or each call would turn them round.
    turned = weights[f"{name}.weight"].transpose(2, 1, 3, 0) * scale
    filters = mg.shared(turned, name=name).dimshuffle(3, 1, 0, 2)
    maps = T.nnet.conv2d(
        x, filters, border_mode="half", subsample=(stride, stride), filter_flip=False
    )
    return maps + mg.shared(shift[:, None, None], name=norm)
