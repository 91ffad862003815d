"""What a machine that cannot run the back end is told."""

import subprocess
import sys
from pathlib import Path

import pytest

import minigrad as mg
from minigrad.backends.cuda import backend


def test_no_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(mg.BackendUnavailable, match="needs CuPy: pip install"):
        mg.resolve_backend("cuda")
    assert mg.resolve_backend("auto") != "cuda"


def test_no_driver(stand_in, monkeypatch):
    assert mg.resolve_backend("auto") == "cuda"
    with monkeypatch.context() as patch:
        patch.setattr(backend, "has_driver", lambda: False)
        with pytest.raises(mg.BackendUnavailable, match="no NVIDIA driver: install"):
            mg.resolve_backend("cuda")
        assert mg.resolve_backend("auto") != "cuda"


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("cudaErrorInsufficientDriver: CUDA driver version is insufficient", "Update the NVIDIA"),
        ("cudaErrorNoDevice: no CUDA-capable device is detected", "CUDA_VISIBLE_DEVICES"),
        ("cudaErrorMemoryAllocation: out of memory", "too little free memory"),
        ("nvrtc: error: invalid value for --gpu-architecture", "cupy-cuda12x"),
        ("Failed to find CUDA headers.", "extra 'ctk'"),
    ],
)
def test_a_gpu_that_does_not_start(stand_in, monkeypatch, error, advice):
    def fail():
        raise RuntimeError(error)

    device = sys.modules["minigrad.backends.cuda.device"]
    monkeypatch.setattr(stand_in.cuda.runtime, "getDevice", fail)
    with pytest.raises(mg.BackendUnavailable, match=f"(?s){error}.*{advice}"):
        device.current_device.__wrapped__()


def test_the_real_cupy_says_why_it_finds_no_gpu(monkeypatch):
    """The one test without a GPU in which the product's modules meet CuPy itself."""
    pytest.importorskip("cupy")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    program = "from minigrad.backends.cuda import device, plan; device.current_device()"
    command, root = [sys.executable, "-c", program], Path(__file__).parents[2]
    errors = subprocess.run(command, cwd=root, capture_output=True, text=True).stderr
    assert "BackendUnavailable: the cuda back end cannot start: cudaError" in errors
    assert "nvidia-smi" in errors.splitlines()[-1]
