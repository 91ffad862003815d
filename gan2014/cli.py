"""What the two command lines share. Nothing slow is imported until the arguments are parsed."""

import io
import os
import signal
import sys
from argparse import ArgumentParser, _SubParsersAction
from collections.abc import Sequence
from typing import TypeAlias

from gan2014 import __version__
from gan2014.errors import Error

Commands: TypeAlias = "_SubParsersAction[ArgumentParser]"


def new_parser(program: str, description: str) -> ArgumentParser:
    parser = ArgumentParser(prog=program, description=description)
    parser.add_argument("--version", action="version", version=f"gan2014 {__version__}")
    parser.set_defaults(no_capture=False, tf32=False)
    return parser


def add_seed_option(parser: ArgumentParser) -> None:
    meaning = "decides every random number; default: 0"
    parser.add_argument("--seed", type=int, default=0, metavar="S", help=meaning)


def add_backend_options(parser: ArgumentParser, *, runs: bool = True) -> None:
    parser.add_argument(
        "--backend",
        choices=["auto", "numpy", "numba", "cuda"],
        default="auto",
        help="default: auto, the fastest one present",
    )
    if runs:
        parser.add_argument(
            "--no-capture",
            action="store_true",
            help="on a GPU, launch kernels one by one instead of replaying a CUDA graph",
        )


def execute(parser: ArgumentParser, argv: Sequence[str] | None) -> int:
    """Run the chosen command, print its result, and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    arguments = parser.parse_args(argv)
    import minigrad as mg

    if arguments.no_capture:
        mg.config.cuda_capture = False
    if arguments.tf32:
        mg.config.cuda_tf32 = True
    # Treated as Ctrl-C, so that worker processes are stopped too.
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        print(arguments.command(arguments), flush=True)
    except BrokenPipeError:  # As under `| head`. Python would flush again on exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (Error, mg.BackendUnavailable, MemoryError) as error:
        return _fail(str(error) or "out of memory")
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to carry on.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, handler)
    return 0


def _fail(message: str) -> int:
    print(f"gan2014: error: {message}", file=sys.stderr)
    return 1
