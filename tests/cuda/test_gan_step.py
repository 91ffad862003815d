"""The paper's step: its source, its launches, and training with it."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gan2014
import minigrad as mg
from gan2014.training.crosscheck import check_against_numpy
from minigrad.backends.cuda.prelude import OPTIONS
from tests.cuda.helpers import IMAGES, RECIPE, small_trainer

WITHOUT_CUPY = """
import sys
sys.modules["cupy"] = None
from gan2014.__main__ import main
sys.exit(main("explain --backend cuda --stage source".split()))
"""


@pytest.fixture(scope="module")
def source():
    command, root = [sys.executable, "-c", WITHOUT_CUPY], Path(__file__).parents[2]
    return subprocess.check_output(command, cwd=root, text=True)


@pytest.fixture(scope="module")
def paper_trainer():
    return gan2014.Trainer("paper", gan2014.load_mnist().train[:300], backend="cuda")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_nvcc_accepts_the_printed_source(source, tmp_path):
    (tmp_path / "step.cu").write_text(source)
    command = ["nvcc", "-arch=sm_90", "-cubin", "-Werror=all-warnings", "step.cu"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert b"kernel_" in (tmp_path / "step.cubin").read_bytes()


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_nvrtc_compiles_it(source, architecture, cuda_harness):
    if not cuda_harness.nvrtc.library():
        pytest.skip("NVRTC is not installed")
    assert b"kernel_" in cuda_harness.nvrtc.compile(source, OPTIONS, architecture)


def test_it_takes_at_most_40_launches(paper_trainer):
    assert int(paper_trainer.step.explain("schedule", 100).split()[0]) <= 40


def test_another_batch_size_prints_the_same_kernels(paper_trainer):
    assert paper_trainer.step.explain("source", 100) == paper_trainer.step.explain("source", 37)


def test_at_full_size_it_agrees_with_numpy(cupy, paper_trainer):
    with paper_trainer.rehearsal():
        paper_trainer.compile("numpy")(100)
        expected = {name: v.get_value() for name, v in paper_trainer.state.items()}
    paper_trainer.step(100)
    for name, wanted in expected.items():
        error = np.linalg.norm(paper_trainer.state[name].get_value() - wanted)
        assert error <= 0.01 * np.linalg.norm(wanted), name


@pytest.mark.parametrize(("capture", "tf32"), [(True, False), (False, False), (True, True)])
def test_the_check_before_training_passes(cupy, capture, tf32):
    mg.config.cuda_capture, mg.config.cuda_tf32 = capture, tf32
    check_against_numpy(small_trainer())


def test_replaying_gives_the_bits_of_launching(cupy):
    def weights(capture):
        mg.config.cuda_capture = capture
        trainer = small_trainer()
        trainer.run_epoch(1), trainer.run_epoch(2)
        return {name: variable.get_value() for name, variable in trainer.state.items()}

    np.testing.assert_equal(weights(capture=True), weights(capture=False))


def test_a_run_moves_to_the_gpu_and_back(cupy, tmp_path):
    dataset = gan2014.Dataset("noise", IMAGES, IMAGES[:10], IMAGES[:10])
    options = {"recipe": RECIPE, "progress": False}
    for epochs, backend in enumerate(["numpy", "cuda", "numpy"], 1):
        moved = gan2014.train(dataset, tmp_path / "a", epochs=epochs, backend=backend, **options)
    whole = gan2014.train(dataset, tmp_path / "b", epochs=3, backend="numpy", **options)
    for name, value in whole.state.items():
        np.testing.assert_allclose(moved.state[name], value, rtol=1e-4, atol=1e-4, err_msg=name)
    assert moved.curve == pytest.approx(whole.curve, rel=1e-3)
