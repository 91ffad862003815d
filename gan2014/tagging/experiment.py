"""The tagging experiment: train on MIR Flickr, then score the tags chosen for held-out photos."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import minigrad as mg
from gan2014.data.datasets import Dataset
from gan2014.data.flickr import load_flickr
from gan2014.errors import InputError, RunError, require_integer
from gan2014.evaluation.protocol import estimate
from gan2014.evaluation.sampler import Sampler
from gan2014.files import PathLike, save_json
from gan2014.models.conditional import ConditionalRecipe
from gan2014.paper.report import default_folder, provenance
from gan2014.run.folder import claim_run
from gan2014.run.loop import advance
from gan2014.run.progress import Progress
from gan2014.run.record import CHECKPOINT, Entry, Run
from gan2014.seeds import Purpose, derive
from gan2014.tagging import resnet, scoring
from gan2014.tagging.corpus import Corpus, make_corpus
from gan2014.tagging.features import Extractor, unit_rows
from gan2014.tagging.recipes import RECIPES
from gan2014.tagging.tagger import LENGTH, Tagger, load_tagger
from gan2014.tagging.words import skip_gram
from gan2014.threads import one_blas_thread

REPORT, FEATURES = "tags.json", "features"
FULL_EPOCHS, QUICK_EPOCHS, QUICK_PHOTOS = 10, 5, 2048
SIZE, MIN_SIZE, MAX_SIZE = 224, 32, 512  # ResNet-18 was trained at the first.
EXAMPLES = 5


@one_blas_thread()
def tags(
    out: PathLike | None = None,
    *,
    data: PathLike,
    quick: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    recipe: ConditionalRecipe | str = "tuned",
    size: int | None = None,
    features: PathLike | np.ndarray | None = None,
    vectors: PathLike | None = None,
    backend: str = "auto",
    validation_only: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Start, resume or extend the experiment, and return what it writes to tags.json.

    With `validation_only`, no test photo is scored and tags.json is not written.
    """
    backend, reporter = mg.resolve_backend(backend), Progress(progress)
    label = recipe if isinstance(recipe, str) else "custom"
    if isinstance(recipe, str):
        if recipe not in RECIPES:
            raise InputError(f"there is no tagging recipe {recipe!r}; choose tuned or paper")
        recipe = RECIPES[recipe]
    usual = QUICK_EPOCHS if quick else FULL_EPOCHS
    epochs = require_integer("epochs", usual if epochs is None else epochs, 1)
    require_integer("the seed", seed, 0)
    source: PathLike | np.ndarray | Extractor
    if features is None:
        size = require_integer("size", SIZE if size is None else size, MIN_SIZE, MAX_SIZE)
        source = Extractor(size, backend)
    elif size is None:
        source = features
    else:
        raise InputError("size applies to ResNet-18's features, not to your own")
    folder = Path(out or default_folder("tags", label * (label != "tuned"), seed=seed, quick=quick))
    if folder.is_file():
        raise RunError(f"{folder} is a file; a run needs a folder")

    with TemporaryDirectory(prefix="unpacked-") as scratch:
        flickr = load_flickr(data, Path(scratch))
        most = QUICK_PHOTOS if quick else None
        corpus = make_corpus(flickr, most, source, vectors, folder / FEATURES, reporter)
    tagger = _tagger(corpus, folder, size, seed, backend)
    dataset = _pairs(corpus, tagger)
    recipe = recipe.sized(tagger.vectors.shape[1:], len(tagger.feature_mean))

    def judge(sampler: Sampler, seed: int) -> dict[str, float]:
        rows = corpus.splits["valid"]
        chosen = tagger.choose(sampler, corpus.features[rows], seed)
        return {"validation": 100 * float(scoring.precisions(chosen, corpus.tagged[rows]).mean())}

    with claim_run(folder, recipe, seed, dataset) as run:
        tagger.save(folder)
        advance(run, dataset, epochs, backend, reporter, judge)
        if validation_only:
            scores = _score(run, corpus, tagger, "valid", backend)
        else:
            if not run.tests or run.tests[-1]["epochs"] != run.epochs:
                run.tests.append(_score(run, corpus, tagger, "test", backend))
                run.save()
            scores = run.tests[-1]
        own = {"features": None if size else "FILE", "vectors": vectors and "FILE"}
        options = {"recipe": label, "quick": quick, "epochs": epochs, "seed": seed, "size": size}
        report = {
            "recipe": label,
            "shortened": quick or epochs < FULL_EPOCHS,
            **scores,
            **_set_up(run, corpus, tagger),
            "annotation_words": len(flickr.annotations),
            **provenance("tags", backend, data="DIR", **options, **own),
        }
        if not validation_only:
            save_json(folder / REPORT, report)
    reporter.say(f"The run is in {folder}. To use it: tags --out {folder} --photo FILE")
    return report


def _tagger(corpus: Corpus, folder: Path, size: int | None, seed: int, backend: str) -> Tagger:
    train, is_own = corpus.splits["train"], corpus.vectors is not None
    mean = corpus.features[train].mean(axis=0, dtype=np.float64).astype(np.float32)
    if not is_own and (folder / CHECKPOINT).exists():
        stored = load_tagger(folder)  # Another back end would round its vectors differently.
        if stored.words == corpus.words and not stored.own_vectors:
            return Tagger(corpus.words, stored.vectors, mean, size, is_own)
    vectors = corpus.vectors
    if vectors is None:
        vectors = skip_gram(corpus.tagged[train], derive(seed, Purpose.WEIGHTS, 1), backend)
    # Centring removes what all words share, which would swamp their cosines.
    return Tagger(corpus.words, unit_rows(vectors - vectors.mean(axis=0)), mean, size, is_own)


def _pairs(corpus: Corpus, tagger: Tagger) -> Dataset:
    """An example for each tag of each photo: the word's vector, labelled with the photo's row."""
    examples, labels = [], []
    for rows in corpus.splits.values():
        photos, words = corpus.tagged[rows].nonzero()
        examples.append(LENGTH * tagger.vectors[words])
        labels.append(rows[photos])
    train, valid, test = examples
    conditions = tagger.conditions(corpus.features)
    return Dataset("tagged photos", train, valid, test, labels[0], labels[1], conditions)


def _score(run: Run, corpus: Corpus, tagger: Tagger, split: str, backend: str) -> Entry:
    train, valid, rows = (corpus.splits[name] for name in ("train", "valid", split))
    tagged, conditions = corpus.tagged, tagger.conditions(corpus.features)
    tried = scoring.by_neighbours(conditions[train], tagged[train], conditions[valid])
    count = max(tried, key=lambda k: scoring.precisions(tried[k], tagged[valid]).mean())
    sampler = Sampler(run.selected_model(), backend)
    chosen = {
        "adversarial": tagger.choose(sampler, corpus.features[rows], run.seed),
        "commonest": scoring.commonest(tagged[train], len(rows)),
        "neighbours": scoring.by_neighbours(conditions[train], tagged[train], conditions[rows])[
            count
        ],
    }
    found = {name: scoring.precisions(words, tagged[rows]) for name, words in chosen.items()}
    return {
        "split": split,
        "epochs": run.epochs,
        "selected_epoch": run.selected_epoch,
        "precision": {name: estimate(per_photo) for name, per_photo in found.items()},
        "gain_over_commonest": estimate(found["adversarial"] - found["commonest"]),
        "neighbours": count,
        "words_chosen": len(np.unique(chosen["adversarial"])),
        "examples": [
            {
                "photo": corpus.numbers[row],
                "tags": [corpus.words[i] for i in tagged[[row]].indices],
                "generated": [corpus.words[i] for i in words],
            }
            for row, words in zip(rows[:EXAMPLES], chosen["adversarial"], strict=False)
        ],
    }


def _set_up(run: Run, corpus: Corpus, tagger: Tagger) -> Entry:
    return {
        "seed": run.seed,
        "photos": {name: len(rows) for name, rows in corpus.splits.items()},
        "words": len(corpus.words),
        "features": resnet.REPOSITORY if tagger.photo_size else "own",
        "photo_size": tagger.photo_size,
        "vectors": "own" if tagger.own_vectors else "skip-gram",
        "curve": [{"epoch": e, "validation": score / 100} for e, score in run.curve.items()],
        "earlier_tests": [entry for entry in run.tests if entry["epochs"] < run.epochs],
        "training_cpu_seconds": round(sum(entry["cpu_seconds"] for entry in run.history), 1),
        "recipe_settings": run.recipe.to_dict(),
        "environments": run.environments,
    }
