"""`python -m gan2014.reproduce tags`."""

from argparse import Namespace

import gan2014
from gan2014.cli import Commands, add_backend_options, add_seed_option
from gan2014.errors import InputError

TRAINING = "data quick epochs recipe size vectors validation_only"


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "tags",
        help="learn to tag photos from MIR Flickr, or tag your own with the result",
        description="Reproduce the tagging experiment of Conditional Generative Adversarial Nets. "
        "The same command resumes a stopped run; a larger --epochs extends one.",
    )
    parser.set_defaults(command=_tags)
    option = parser.add_argument
    option(
        "--out",
        metavar="DIR",
        help="the run folder; default: runs/tags, plus -paper, -seedS and -quick as they apply",
    )
    add_seed_option(parser)
    option(
        "--features",
        metavar="FILE",
        help="your own features, in place of ResNet-18's: a .npy matrix with a row for each "
        "photo, in the order of their numbers (im1, im2, ... im10)",
    )
    add_backend_options(parser)

    option = parser.add_argument_group("to train").add_argument
    option("--data", metavar="DIR", help="the folder where you unpacked MIR Flickr")
    option("--quick", action="store_true", help="a shortened run: 5 epochs on 2,048 photos")
    option("--epochs", type=int, metavar="N", help="default: 10")
    option(
        "--recipe",
        choices=["tuned", "paper"],
        help="default: tuned, the paper's networks under our optimiser",
    )
    option("--size", type=int, metavar="PIXELS", help="the side that ResNet-18 sees; default: 224")
    option("--vectors", metavar="FILE", help="your own word vectors, as word2vec or GloVe text")
    option("--validation-only", action="store_true", help="leave the test photos unscored")

    option = parser.add_argument_group(
        "to tag", "Without --data, the run in --out tags photos, or the rows of --features."
    ).add_argument
    option("--photo", nargs="+", action="extend", default=[], metavar="FILE", help="pictures")


def _tags(arguments: Namespace) -> str:
    from gan2014.tagging.text import format_tags

    shared = {name: getattr(arguments, name) for name in ("features", "seed", "backend")}
    training = {name: getattr(arguments, name) for name in TRAINING.split()}
    training = {k: v for k, v in training.items() if v is not None and v is not False}
    if "data" in training and not arguments.photo:
        return format_tags(gan2014.tags(arguments.out, **shared, **training))
    if training or not (arguments.photo or arguments.features):
        raise InputError("either train, with --data DIR, or tag, with --out RUN_DIR --photo FILE")
    found = gan2014.tag_photos(arguments.out or "runs/tags", arguments.photo, **shared)
    names = arguments.photo or [f"row {row}" for row in range(len(found))]
    return "\n".join(f"{name}: {', '.join(tags)}" for name, tags in zip(names, found, strict=True))
