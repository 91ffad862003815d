"""`python -m gan2014.reproduce table1`."""

from argparse import ArgumentTypeError, Namespace

import gan2014
from gan2014.cli import Commands, add_backend_options, add_seed_option
from gan2014.paper import TITLES

PASSED_ON = (
    "out quick epochs seed recipe backend validation_only pretrained "
    "models datasets data width seeds jobs scheduler"
)


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "table1",
        help="train on MNIST and print the Parzen score beside the published one",
        description="Train the paper's MNIST game, choose an epoch on validation data, and score "
        "the test set. The same command resumes a stopped run; a larger --epochs extends one.",
    )
    parser.set_defaults(command=_table1)
    option = parser.add_argument
    option("--quick", action="store_true", help="a shortened run: 10 epochs of the paper's game")
    option("--pretrained", action="store_true", help="score the shipped generator; train nothing")
    option(
        "--recipe",
        choices=["paper", "tuned"],
        default="paper",
        help="default: paper, the authors' own; tuned is ours, and far quicker",
    )
    option(
        "--epochs",
        type=_epochs,
        metavar="N",
        help="default: 1700, or 60 if tuned; for several models, N or gsn=50,vae=20",
    )
    add_seed_option(parser)
    option(
        "--out",
        metavar="DIR",
        help="the run folder; default: runs/table1, plus -tuned, -seedS and -quick as they apply",
    )
    option(
        "--validation-only",
        action="store_true",
        help="leave the test set unscored, while you decide how long to train",
    )
    add_backend_options(parser)
    option("--tf32", action="store_true", help="on a GPU, train with faster, less exact products")

    option = parser.add_argument_group(
        "more rows and seeds",
        "Each run then has a folder of its own inside --out, by default runs.",
    ).add_argument
    option("--models", metavar="A,B", help=f"all, or any of {', '.join(TITLES)}")
    option("--datasets", metavar="A,B", help="mnist, tfd or both; default: mnist")
    option("--data", metavar="FILE", help="your copy of TFD_48x48.mat")
    option("--width", type=float, metavar="W", help="narrow the TFD game's layers to this share")
    option("--seeds", type=int, metavar="N", help="run N seeds, counting up from --seed")
    where = parser.add_argument_group("where they run").add_mutually_exclusive_group().add_argument
    where("--jobs", type=int, default=1, metavar="N", help="N at a time, sharing out the cores")
    where("--scheduler", metavar="ADDRESS", help="on a Dask cluster, such as tcp://host:8786")


def _epochs(text: str) -> int | dict[str, int]:
    try:
        if "=" not in text:
            return int(text)
        return {name.strip(): int(n) for name, n in (pair.split("=") for pair in text.split(","))}
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is neither a number nor like gsn=50,vae=20") from None


def _table1(arguments: Namespace) -> str:
    options = {name: getattr(arguments, name) for name in PASSED_ON.split()}
    return gan2014.format_table1(gan2014.table1(**options))
