"""`gan2014 train`."""

from argparse import Namespace

import gan2014
from gan2014.cli import Commands, add_backend_options, add_seed_option


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "train",
        help="train on your own images",
        description="Train on your own images, holding some out for validation. The same command "
        "resumes a stopped run; a larger --epochs extends one.",
        epilog="Example: gan2014 train photos --out runs/photos --size 32x32",
    )
    parser.set_defaults(command=_train)
    option = parser.add_argument
    option(
        "data",
        metavar="DATA",
        help="a folder of pictures, whose subfolders are labels; a .npy, .npz, IDX, .mat or "
        "CIFAR-10 file; or mnist, fashion-mnist or cifar10",
    )
    option("--out", required=True, metavar="DIR", help="the run folder")
    option(
        "--recipe",
        default="general",
        metavar="NAME",
        help="default: general; others include paper, tuned, conditional and vae",
    )
    option(
        "--size",
        metavar="WxH",
        help="crop and scale to this size; by default, images larger than 64x64 shrink to about "
        "32x32, and others keep their size",
    )
    option("--epochs", type=int, metavar="N", help="default: enough for about 12,000 updates")
    add_seed_option(parser)
    add_backend_options(parser)


def _train(arguments: Namespace) -> str:
    from gan2014.run.folder import CURVE, SHEET

    names = "recipe", "size", "epochs", "seed", "backend"
    options = {name: getattr(arguments, name) for name in names}
    run = gan2014.fit(arguments.data, arguments.out, **options)
    pictures = [str(run.folder / name) for name in (SHEET, CURVE) if (run.folder / name).exists()]
    return (
        f"Selected epoch {run.selected_epoch:,} of {run.epochs:,}, with a validation score of "
        f"{run.curve[run.selected_epoch]:.1f}. See {' and '.join(pictures)}."
    )
