"""`gan2014 sample`."""

from argparse import Namespace
from pathlib import Path

import gan2014
from gan2014.cli import Commands, add_backend_options, add_seed_option
from gan2014.errors import InputError, require_integer


def add_commands(commands: Commands) -> None:
    summary = "draw images from a trained run, or from the shipped generator"
    parser = commands.add_parser("sample", help=summary, description=summary)
    parser.set_defaults(command=_sample)
    option = parser.add_argument
    option(
        "run",
        nargs="?",
        metavar="RUN_DIR",
        help="a run folder; default: the trained MNIST generator in this package",
    )
    option("-n", type=int, default=100, help="how many images; default: 100")
    option("--out", type=Path, required=True, metavar="FILE", help="a .png sheet or a .npy array")
    add_seed_option(parser)
    option("--label", metavar="K", help="for a conditional run: draw only this class")
    add_backend_options(parser)


def _sample(arguments: Namespace) -> str:
    from gan2014.figures.sheet import MAX_IMAGES, save_sheet
    from gan2014.files import save_array
    from gan2014.models.preprocessing import viewable
    from gan2014.paper.table_text import recipe_title

    kind = arguments.out.suffix.lower()
    if kind not in (".png", ".npy"):
        raise InputError(f"--out must end in .png or .npy, not {arguments.out.name!r}")
    if kind == ".png":
        require_integer("the number of images on a sheet", arguments.n, 1, MAX_IMAGES)
    run = gan2014.load_pretrained() if arguments.run is None else gan2014.load_run(arguments.run)
    images = run.sample(
        arguments.n, seed=arguments.seed, backend=arguments.backend, label=arguments.label
    )
    if kind == ".png":
        save_sheet(arguments.out, viewable(images, run.recipe.preprocessing))
    else:
        save_array(arguments.out, images)
    source = f"epoch {run.selected_epoch}"
    if arguments.run is None:
        source = (
            f"the shipped generator ({recipe_title(run.recipe.label)}; seed {run.seed}, {source})"
        )
    return f"Wrote {len(images):,} samples from {source} to {arguments.out}"
