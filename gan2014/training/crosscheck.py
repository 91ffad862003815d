"""Checking a back end's training step against the NumPy back end's."""

import numpy as np

import minigrad as mg
from gan2014.errors import BackendMismatch
from gan2014.training.trainer import Arrays, Trainer, get_values

# Allowed error, as a share of how far two steps move an array. Rounding alone is far smaller, but
# it can tip a ReLU or a maxout unit the other way, and that reroutes a whole gradient.
TOLERANCE = 0.03
TF32_TOLERANCE = 0.2
ROUNDING = 1e-6


def check_against_numpy(trainer: Trainer) -> None:
    """Raise BackendMismatch unless two steps agree. The trainer is left as it was."""
    before = get_values(trainer.state | trainer.epoch_state)
    _two_steps(trainer, trainer.step)  # A GPU records the step here, and replays it below.
    actual = _two_steps(trainer, trainer.step)
    expected = _two_steps(trainer, trainer.compile("numpy"))
    tf32 = trainer.backend == "cuda" and mg.config.cuda_tf32
    tolerance = TF32_TOLERANCE if tf32 else TOLERANCE
    wrong = [n for n in expected if not _agree(actual[n], expected[n], before[n], tolerance)]
    if wrong:
        raise BackendMismatch(
            f"two steps on the {trainer.backend} back end disagree with NumPy's in "
            f"{', '.join(wrong)}; nothing was trained. Try --no-capture or another --backend, "
            "and please report this"
        )


def _two_steps(trainer: Trainer, step: mg.Function) -> Arrays:
    count = trainer.batch_sizes[0]
    with trainer.rehearsal():
        trainer.start_epoch(1)
        step(count)
        # Leap ahead in both schedules, so that a rate or a momentum frozen by replay shows.
        trainer.steps.set_value(trainer.steps.get_value() + 250_000)
        trainer.optimiser.start_epoch(trainer.recipe.final_momentum_epoch)
        if trainer.size < 2 * count:
            trainer.position.set_value(np.zeros((), np.int64))
        step(count)
        return get_values(trainer.state | trainer.epoch_state)


def _agree(actual: np.ndarray, expected: np.ndarray, before: np.ndarray, tolerance: float) -> bool:
    if expected.dtype.kind != "f":
        return np.array_equal(actual, expected)
    norm = np.linalg.norm
    allowed = tolerance * norm(expected - before) + ROUNDING * norm(expected)
    return bool(norm(actual - expected) <= allowed)
