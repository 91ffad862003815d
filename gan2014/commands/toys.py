"""`python -m gan2014.reproduce figure1`, `theory` and `helvetica`."""

from argparse import Namespace
from functools import partial
from importlib import import_module

from gan2014.cli import Commands, add_backend_options, add_seed_option

SUMMARIES = {
    "figure1": "draw four moments of a one-dimensional game",
    "theory": "measure the optimal D, the game's value, and the vanishing minimax gradient",
    "helvetica": "collapse G by updating it too often, on a ring of Gaussians and on MNIST",
}


def add_commands(commands: Commands) -> None:
    for name, summary in SUMMARIES.items():
        parser = commands.add_parser(name, help=summary, description=summary)
        parser.set_defaults(command=partial(_run, name))
        option = parser.add_argument
        option("--quick", action="store_true", help="a shortened run")
        add_seed_option(parser)
        option("--out", metavar="DIR", help=f"default: runs/{name}, plus -seedS and -quick")
        add_backend_options(parser)


def _run(name: str, arguments: Namespace) -> str:
    module = import_module(f"gan2014.paper.{name}")
    options = {key: getattr(arguments, key) for key in ("out", "quick", "seed", "backend")}
    return getattr(module, f"format_{name}")(getattr(module, name)(**options))
