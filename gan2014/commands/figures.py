"""`python -m gan2014.reproduce figure2` and `figure3`."""

from argparse import Namespace

import gan2014
from gan2014.cli import Commands, add_backend_options, add_seed_option


def add_commands(commands: Commands) -> None:
    samples = commands.add_parser(
        "figure2",
        help="samples of MNIST, TFD and CIFAR-10, beside the nearest training images",
        description="Draw samples from the shipped MNIST generator, and from a model trained on "
        "each data set that --data names. At full width that training takes days on a CPU. The "
        "same command resumes it.",
    )
    samples.set_defaults(command=_figure2)
    option = samples.add_argument
    option(
        "--data",
        action="extend",
        nargs="+",
        default=[],
        metavar="PATH",
        help="TFD_48x48.mat, a copy of CIFAR-10, or both; the name cifar10 downloads it",
    )
    option("--narrow", action="store_true", help="narrow models, which train in minutes")
    option("--quick", action="store_true", help="narrow models, few epochs and 10,000 images")
    option("--epochs", type=int, metavar="N", help="for each model; for TFD's, its second stage")
    option("--shareable", action="store_true", help="show no real image other than MNIST's")

    lines = commands.add_parser(
        "figure3",
        help="digits along straight lines in z",
        description="Draw what a trained generator makes of straight lines between random points.",
    )
    lines.set_defaults(command=_figure3)
    lines.add_argument("--run", metavar="DIR", help="a run folder; default: the shipped generator")
    lines.add_argument("--quick", action="store_true", help="changes nothing: nothing is trained")

    for name, parser in ("figure2", samples), ("figure3", lines):
        add_seed_option(parser)
        parser.add_argument(
            "--out", metavar="DIR", help=f"default: runs/{name}, with its options appended"
        )
        add_backend_options(parser)


def _figure2(arguments: Namespace) -> str:
    names = "data", "quick", "narrow", "epochs", "shareable", "seed", "backend"
    report = gan2014.figure2(arguments.out, **{name: getattr(arguments, name) for name in names})
    lines = []
    for panel in report["panels"]:
        lines += [
            panel["title"].replace("\n", "; "),
            "    Mean distance to the nearest training image: {samples:.2f} from samples, "
            "{validation_images:.2f} from validation images.".format(**panel["nearest_distance"]),
        ]
    return "\n".join(lines + report["left_out"])


def _figure3(arguments: Namespace) -> str:
    report = gan2014.figure3(
        arguments.out, run=arguments.run, seed=arguments.seed, backend=arguments.backend
    )
    return (
        f"In pixel space, the ends of a line are {min(report['distance_between_ends']):.1f} to "
        f"{max(report['distance_between_ends']):.1f} apart, and no step along one is longer than "
        f"{max(report['longest_step']):.1f}."
    )
