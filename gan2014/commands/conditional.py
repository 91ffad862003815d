"""`python -m gan2014.reproduce conditional`."""

from argparse import Namespace

from gan2014.cli import Commands, add_backend_options, add_seed_option

PASSED_ON = "out quick epochs seed backend validation_only"


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "conditional",
        help="train the conditional game on MNIST, score it, and draw a row for each digit",
        description="Reproduce the MNIST experiment of Conditional Generative Adversarial Nets. "
        "The same command resumes a stopped run; a larger --epochs extends one.",
        epilog="Then, for sevens: gan2014 sample runs/conditional --label 7 --out sevens.png",
    )
    parser.set_defaults(command=_conditional)
    option = parser.add_argument
    option("--quick", action="store_true", help="a shortened run of 10 epochs")
    option("--epochs", type=int, metavar="N", help="default: 100")
    add_seed_option(parser)
    option("--out", metavar="DIR", help="default: runs/conditional, plus -seedS and -quick")
    option("--validation-only", action="store_true", help="leave the test set unscored")
    add_backend_options(parser)


def _conditional(arguments: Namespace) -> str:
    from gan2014.paper.conditional import conditional, format_conditional

    options = {name: getattr(arguments, name) for name in PASSED_ON.split()}
    return format_conditional(conditional(**options))
