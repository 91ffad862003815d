"""Time each command and Python call on a small and a large input. Run it twice, to warm the cache.

python -m benchmarks.interfaces [PATTERN ...] [--flickr DIR] [--out FILE]
"""

import argparse
import io
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from PIL import Image

import gan2014
import minigrad as mg
import minigrad.tensor as T
from gan2014.files import save_json
from gan2014.provenance import environment

COMMANDS = """
gan2014 --help
gan2014 sample -n 1 --out one.png
gan2014 sample -n 10000 --out sheet.png
gan2014 sample -n 200000 --out many.npy
gan2014 parzen --samples 100x8x8.npy --test 100x8x8.npy --sigma 0.2
gan2014 parzen --samples 20000x32x32x3.npy --test 2000x32x32x3.npy --sigma 0.2
gan2014 explain --stage graph
gan2014 explain --stage source
gan2014 train 100x8x8.npy --epochs 1 --out run
gan2014 train 20000x32x32x3.npy --epochs 1 --out run
gan2014 train 2000x128x128.npy --size 128 --epochs 1 --out run
gan2014 train 100-camera-photos --epochs 1 --out run
gan2014 train 10000-labelled-pngs --recipe conditional --epochs 1 --out run
reproduce --help
reproduce table1 --pretrained
reproduce table1 --quick
reproduce table1 --models all --quick
reproduce conditional --epochs 1
reproduce conditional --quick
reproduce figure1 --quick
reproduce figure1
reproduce figure2
reproduce figure2 --quick --data faces.mat
reproduce figure3
reproduce theory --quick
reproduce theory
reproduce helvetica --quick
reproduce helvetica
reproduce tags --data FLICKR --quick --size 32 --epochs 1 --out tagger
reproduce tags --out tagger --photo 100-camera-photos/0.jpg
reproduce tags --data FLICKR --quick
""".strip().splitlines()
MODULES = {"gan2014": "gan2014", "reproduce": "gan2014.reproduce"}


def images(count: int, height: int, width: int, colours: int = 0) -> np.ndarray:
    """Noise, enlarged so that it packs as a picture does."""
    shape = count, 4, 4, *[colours] * bool(colours)
    coarse = np.random.default_rng(count).integers(0, 256, shape, np.uint8)
    return np.stack([Image.fromarray(x).resize((width, height)) for x in coarse])


def write_inputs() -> None:
    for shape in (100, 8, 8), (2000, 128, 128), (2000, 32, 32, 3), (20000, 32, 32, 3):
        np.save("x".join(map(str, shape)), images(*shape))
    folds = np.tile([0] * 10_000 + [2, 3] * 500, (5, 1)).T
    scipy.io.savemat("faces.mat", {"images": images(len(folds), 48, 48), "folds": folds})
    Path("100-camera-photos").mkdir()
    for number, photo in enumerate(images(100, 300, 400, 3)):
        Image.fromarray(photo).resize((4000, 3000), 0).save(f"100-camera-photos/{number}.jpg")
    for number, picture in enumerate(images(10_000, 28, 28)):
        (folder := Path(f"10000-labelled-pngs/{number % 10}")).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / f"{number}.png")


def network(layers: int) -> tuple[mg.Variable, mg.Variable, Callable[..., mg.Function]]:
    x = y = T.matrix("x")
    weights = [mg.shared(np.eye(64, dtype=x.dtype)) for _ in range(layers)]
    for w in weights:
        y = T.tanh(y @ w)
    slopes = mg.grad(cost := y.sum(), weights)
    updates = [(w, w - 1e-3 * g) for w, g in zip(weights, slopes, strict=True)]
    return x, cost, partial(mg.function, [x], cost, updates, backend="auto")


def engine_calls(layers: int) -> dict[str, Callable[[], Any]]:
    x, cost, compile = network(layers)
    step, batch, length = compile(), np.full((64, 64), 0.1, x.dtype), 100 * layers
    v = T.dvector("v")

    def once(output: mg.Variable, size: int) -> Any:
        return mg.function([v], output, backend="auto")(np.ones(size))

    return {
        "grad": lambda: network(layers),
        "function, first call": lambda: step(batch),
        "function, 100 calls": lambda: [step(batch) for _ in range(100)],
        "clone": lambda: mg.clone(cost, {x: 2 * x}),
        "Lop": lambda: mg.Lop(cost, x, cost),
        "Rop": lambda: mg.Rop(cost, x, x),
        "debugprint": lambda: mg.debugprint(step, io.StringIO()),
        "draw": lambda: mg.draw(cost, {x: batch}, gradients=True).svg,
        "profile": lambda: mg.profile(step, batch),
        "DebugMode": lambda: compile(mode="DebugMode")(batch),
        "NanGuardMode": lambda: compile(mode="NanGuardMode")(batch),
        "verify_grad": lambda: mg.verify_grad(T.tanh, [np.ones(length)]),
        "hessian": lambda: once(T.hessian(T.tanh(v.sum() * v).sum(), v), 5 * layers),
        "shared": lambda: mg.shared(np.ones(1000 * length)).get_value(),
        "RandomStreams": lambda: once(mg.RandomStreams(0).normal(v.shape), 1000 * length),
        "scalar_op": lambda: once(mg.scalar_op(T.tanh, lambda g, y, x: [g])(v), 1000 * length),
        "array_op": lambda: once(mg.array_op(np.tanh)(v), 1000 * length),
        "scan and its grad": lambda: once(
            mg.grad(mg.scan(lambda a, h: T.tanh(a + h), [v], [v[0]])[0].sum(), v), length
        ),
    }


def save_and_load(run: gan2014.Run) -> None:
    run.save("run")
    gan2014.load_run("run")


def library_calls(count: int) -> dict[str, Callable[[], Any]]:
    digits = gan2014.load_mnist().train[:count]
    shipped, name = gan2014.load_pretrained(), f"{count}.npy"
    np.save(name, digits / 255)
    return {
        "load_dataset": lambda: gan2014.load_dataset(name),
        "load_dataset, resizing": lambda: gan2014.load_dataset(digits, size=16),
        "Trainer, one epoch": lambda: gan2014.Trainer("paper", digits).run_epoch(1),
        "fit, save, load_run": lambda: save_and_load(gan2014.fit(digits, epochs=1, progress=False)),
        "sample": lambda: gan2014.sample(count=count),
        "Run.score": lambda: shipped.score(digits),
        "parzen": lambda: gan2014.parzen(digits, protocol="mnist"),
        "save_sheet": lambda: gan2014.save_sheet("sheet.png", digits[:10_000]),
    }


def run_command(line: str, flickr: str) -> None:
    program, *arguments = (flickr if word == "FLICKR" else word for word in shlex.split(line))
    command = [sys.executable, "-m", MODULES[program], *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as '*parzen*'")
    parser.add_argument("--flickr", type=Path, help="MIR Flickr's folder, for `tags`")
    parser.add_argument("--out")
    arguments = parser.parse_args()
    flickr, seconds = arguments.flickr and str(arguments.flickr.resolve()), {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs()
        lines = [line for line in COMMANDS if flickr or "tags" not in line]
        cases = {line: partial(run_command, line, flickr) for line in lines}
        cases |= {
            "load_mnist": gan2014.load_mnist,
            "load_tfd": partial(gan2014.load_tfd, "faces.mat"),
        }
        if flickr:
            photos = sorted(Path("100-camera-photos").iterdir())
            cases["tag_photos; 100 camera photos"] = lambda: gan2014.tag_photos("tagger", photos)
        for layers in 2, 200:
            cases |= {f"{name}; {layers} layers": f for name, f in engine_calls(layers).items()}
        for count in 100, 50_000:
            cases |= {f"{name}; {count} images": f for name, f in library_calls(count).items()}
        for name, case in cases.items():
            if any(fnmatch(name, pattern) for pattern in arguments.patterns):
                start = time.perf_counter()
                case()
                seconds[name] = round(time.perf_counter() - start, 3)
                print(f"{seconds[name]:8.2f} s  {name}", flush=True)
                for finished in "run", "runs":  # Or the next command would resume it.
                    shutil.rmtree(finished, ignore_errors=True)
    if arguments.out:
        save_json(arguments.out, {"seconds": seconds, **environment(mg.resolve_backend("auto"))})


if __name__ == "__main__":
    main()
