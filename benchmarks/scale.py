"""How time and memory grow at ten times the usual size. Each case has a process of its own.

python -m benchmarks.scale [CASE ...] [--backend B] [--out FILE]
"""

import argparse
import json
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import gan2014
import minigrad as mg
import minigrad.tensor as T
from gan2014.files import save_json
from gan2014.provenance import environment


def train(images: int, backend: str, epochs: int = 1) -> None:
    """The paper's recipe, with its validation, checkpoints and pictures."""
    mnist = gan2014.load_mnist()
    many = np.resize(mnist.train, (images, 28, 28))
    with tempfile.TemporaryDirectory() as out:
        dataset = gan2014.Dataset("mnist", many, mnist.valid, mnist.test)
        gan2014.train(dataset, out, epochs=epochs, backend=backend, progress=False)


def epochs(count: int, backend: str) -> None:
    train(1000, backend, count)


def parzen(count: int, backend: str) -> None:
    samples = np.random.default_rng(0).random((count, 784), np.float32)
    gan2014.parzen(samples, protocol="mnist", backend=backend)


def graph(nodes: int, backend: str) -> None:
    """Build a chain, differentiate it, compile it and call it. Its gradient adds more nodes."""
    x = y = T.vector("x")
    for _ in range(nodes // 2):
        y = T.tanh(y) + x
    mg.function([x], mg.grad(y.sum(), x), backend=backend)(np.ones(8))


CASES = {
    "train": (train, 50_000),
    "epochs": (epochs, 10),
    "parzen": (parzen, 10_000),
    "graph": (graph, 10_000),
}


def measure(case: str, size: int, backend: str) -> dict[str, object]:
    start = time.process_time()
    CASES[case][0](size, backend)
    seconds = round(time.process_time() - start, 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024  # Linux counts in KiB.
    return {"case": case, "size": size, "backend": backend, "cpu_seconds": seconds, "peak_mb": peak}


def measure_afresh(case: str, size: int, backend: str) -> dict[str, object]:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(measure, case, size, backend).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--backend", default="numba")
    parser.add_argument("--out")
    arguments = parser.parse_args()
    results = []
    for case in arguments.cases:
        usual = CASES[case][1]
        measure_afresh(case, usual, arguments.backend)  # Fills the kernel cache.
        for size in usual, 10 * usual:
            results.append(measure_afresh(case, size, arguments.backend))
            print(json.dumps(results[-1]), flush=True)
    if arguments.out:
        save_json(arguments.out, {"results": results, **environment(arguments.backend)})


if __name__ == "__main__":
    main()
