"""`python -m gan2014`, also installed as `gan2014`: sample, parzen and explain."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

import gan2014
from gan2014.cli import add_backend_options, execute, new_parser
from gan2014.errors import InputError, require_integer


def main(argv: Sequence[str] | None = None) -> int:
    parser = new_parser("gan2014", "Sample from a run, score samples, or look inside the step.")
    parser.epilog = "To train the paper's model: python -m gan2014.reproduce table1 --quick"
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary, define in (
        ("sample", "draw images from a trained run", _define_sample),
        ("parzen", "score anyone's samples with a Parzen window", _define_parzen),
        ("explain", "show the MNIST training step at a stage of compiling", _define_explain),
    ):
        define(commands.add_parser(name, help=summary, description=summary))
    return execute(parser, argv)


def _define_sample(parser: ArgumentParser) -> None:
    parser.set_defaults(command=_sample)
    option = parser.add_argument
    option("run", metavar="RUN_DIR", help="a run folder, such as runs/table1-quick")
    option("-n", type=int, default=100, help="how many images; default: 100")
    option("--out", type=Path, required=True, metavar="FILE", help="a .png sheet or a .npy array")
    option("--seed", type=int, default=0, metavar="S", help="default: 0")
    add_backend_options(parser)


def _sample(arguments: Namespace) -> str:
    from gan2014.figures.sheet import MAX_IMAGES, save_sheet
    from gan2014.files import save_array

    kind = arguments.out.suffix.lower()
    if kind not in (".png", ".npy"):
        raise InputError(f"--out must end in .png or .npy, not {arguments.out.name!r}")
    if kind == ".png":
        require_integer("the number of images on a sheet", arguments.n, 1, MAX_IMAGES)
    run = gan2014.load_run(arguments.run)
    images = run.sample(arguments.n, seed=arguments.seed, backend=arguments.backend)
    (save_sheet if kind == ".png" else save_array)(arguments.out, images)
    return f"Wrote {len(images):,} samples from epoch {run.selected_epoch} to {arguments.out}"


def _define_parzen(parser: ArgumentParser) -> None:
    parser.set_defaults(command=_parzen)
    parser.epilog = "Files are .npy or IDX. Integers are pixels in 0..255; floats are not scaled."
    parser.add_argument("--samples", required=True, metavar="FILE", help="the images to judge")
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--protocol", choices=["mnist"], help="score exactly as Table 1 does")
    data.add_argument("--test", metavar="FILE", help="your own test images; needs a sigma:")
    width = parser.add_mutually_exclusive_group()
    width.add_argument("--valid", metavar="FILE", help="choose sigma on these images")
    width.add_argument("--sigma", type=float, metavar="S", help="use this sigma")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--scores", metavar="FILE", help="save each test image's score as .npy")
    add_backend_options(parser)


def _parzen(arguments: Namespace) -> str:
    from gan2014.files import save_array

    options = {name: getattr(arguments, name) for name in ("protocol", "test", "valid", "sigma")}
    if arguments.scores and Path(arguments.scores).exists():
        inputs = filter(None, [arguments.samples, arguments.test, arguments.valid])
        if any(map(Path(arguments.scores).samefile, inputs)):
            raise InputError(f"--scores would overwrite the images in {arguments.scores}")
    score = gan2014.parzen(arguments.samples, backend=arguments.backend, **options)
    if arguments.scores:
        save_array(arguments.scores, score.per_image)
    return json.dumps(score.to_dict()) if arguments.json else str(score)


def _define_explain(parser: ArgumentParser) -> None:
    parser.set_defaults(command=_explain)
    parser.add_argument(
        "--stage",
        choices=["graph", "gradient", "optimized", "schedule", "source"],
        default="schedule",
        help="default: schedule",
    )
    add_backend_options(parser, runs=False)


def _explain(arguments: Namespace) -> str:
    return gan2014.explain(arguments.stage, backend=arguments.backend)


if __name__ == "__main__":
    sys.exit(main())
