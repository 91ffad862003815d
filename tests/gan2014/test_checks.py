from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from gan2014.evaluation import classifier, density
from gan2014.evaluation.checks import check_samples, format_checks


@pytest.fixture
def check(mnist, monkeypatch):
    monkeypatch.setattr(classifier, "STEPS", 200)
    few = replace(mnist, train=mnist.train[:3000], train_labels=mnist.train_labels[:3000])
    few = replace(few, valid=mnist.valid[:500], valid_labels=mnist.valid_labels[:500])
    return lambda samples: check_samples(samples, few, "valid", "numpy")


def test_nearest_distances(small, backend, monkeypatch):
    monkeypatch.setattr(density, "SAMPLE_BLOCK", 115)
    expected = cdist(small.test.reshape(30, -1), small.train.reshape(230, -1)).min(axis=1) / 255
    actual = density.nearest_distances(small.train, small.test, backend)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_collapse_shows_in_the_shares(check, mnist):
    checks = check(mnist.valid[mnist.valid_labels == 1][-300:])
    assert checks["classifier_accuracy"] > 0.85
    assert checks["model_labelled_shares"]["samples"][1] > 0.9
    assert checks["model_labelled_shares"]["real"] == pytest.approx([0.1] * 10, abs=0.05)
    assert "model-labelled" in format_checks(checks)[-1]


def test_copying_shows_in_the_distance(check, mnist):
    distance = check(mnist.train[:300])["nearest_distance"]
    assert distance["samples"] < 0.01 and distance["real"] > 4


def test_blur_shows_in_the_grey_pixels(check, mnist):
    grey = check(gaussian_filter(mnist.valid[-300:] / 255, (0, 1, 1)))["grey_share"]
    assert grey["samples"] > 2 * grey["real"]
