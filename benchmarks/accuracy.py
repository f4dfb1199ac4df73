"""The accuracy tables of the model card."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn import metrics
from tabulate import tabulate

from benchmarks import peers
from benchmarks.datasets import BRIGHTER, Cases, Data, checks
from chat_capsule.model.runtime.labels import DIALOG_HEADS, EMOTIONS, LABELS
from chat_capsule.model.runtime.results import TurnScore
from chat_capsule.model.runtime.scorer import Scorer
from chat_capsule.model.runtime.tokenizer import Tokenizer
from chat_capsule.model.training.batches import Batcher
from chat_capsule.model.training.checkpoint import Checkpoint
from chat_capsule.model.training.examples import to_dialog
from chat_capsule.model.training.learner import Learner

Array = NDArray[Any]
# A flag and a score to rank by, for each turn that counts.
Judge = Callable[[Cases], tuple[Array, Array]]
_RESAMPLES = 300
# Slow models read every so-many-th of the Slack chats.
_SLOW_SAMPLE = 20


def scores_of(scorer: Scorer, cases: Cases, context: bool = True) -> list[TurnScore]:
    if not context:
        pairs = zip(cases.conversations, cases.answers, strict=True)
        jobs = [(scorer.initial_state, [c.utterances[i]]) for c, answers in pairs for i in answers]
        return [scores[0] for _, scores in scorer.advance(jobs)]
    scored = zip(scorer.score_all(cases.conversations), cases.answers, strict=True)
    return [scores[index] for (_, scores), answers in scored for index in answers]


def bundle_judge(scorer: Scorer, context: bool = True) -> Judge:
    def judge(cases: Cases) -> tuple[Array, Array]:
        scores = scores_of(scorer, cases, context)
        heat = [s.anger + s.emotion.probabilities["dissatisfaction"] for s in scores]
        return np.array([s.flagged for s in scores]), np.array(heat)

    return judge


def _torch_judge(run: Path) -> Judge:
    checkpoint = Checkpoint.load(run)
    learner = Learner(checkpoint.network, 0).eval()
    batcher = Batcher(Tokenizer(checkpoint.vocabulary), {}, 10**6)

    @torch.no_grad()
    def judge(cases: Cases) -> tuple[Array, Array]:
        rows = []
        for conversation, answers in zip(cases.conversations, cases.answers, strict=True):
            (batch,) = batcher.batches([to_dialog(conversation, "")])
            rows.append(learner(batch).logits["emotion"].softmax(-1)[list(answers)])
        found = torch.cat(rows).numpy()
        return found[:, 0] >= checkpoint.thresholds.default, found[:, :2].sum(axis=1)

    return judge


def _peer_judge(peer: peers.Peer, held_out: Cases) -> Judge:
    """A peer flags from the threshold that gives it its best F1 on our held-out turns."""
    precision, recall, cuts = metrics.precision_recall_curve(held_out.truth, peer(held_out.texts))
    cut = cuts[np.argmax((precision * recall / (precision + recall + 1e-9))[:-1])]

    def judge(cases: Cases) -> tuple[Array, Array]:
        scores = np.array(peer(cases.texts))
        return scores >= cut, scores

    return judge


@dataclass
class Figure:
    """A metric over some turns, with a 95% interval from resampling whole conversations."""

    metric: Callable[[Array, Array], float]
    truth: Sequence[Any]
    found: Sequence[Any] | Array
    sizes: Sequence[int]
    scale: int = 100

    def __str__(self) -> str:
        truth, found = np.array(self.truth), np.array(self.found)
        groups = np.split(np.arange(len(truth)), np.cumsum(self.sizes)[:-1])
        draws = np.random.default_rng(0).integers(len(groups), size=(_RESAMPLES, len(groups)))
        samples = (np.concatenate([groups[index] for index in draw]) for draw in draws)
        low, high = np.percentile([self.metric(truth[s], found[s]) for s in samples], [2.5, 97.5])
        value = self.metric(truth, found)
        return f"{self.scale * value:.1f} ({self.scale * low:.1f}-{self.scale * high:.1f})"


def _figure(
    metric: Callable[[Array, Array], float], cases: Cases, found: Array, scale: int = 100
) -> str:
    return str(Figure(metric, cases.truth, found, [len(each) for each in cases.answers], scale))


def _main_row(judge: Judge, data: Data, slack_every: int = 1) -> list[str]:
    twitter, hard, slack = data.twitter(), data.hard_cases(), data.slack(slack_every)
    flags = judge(twitter)[0]
    maia = [data.maia(original) for original in (False, True)]
    return [
        _figure(metrics.f1_score, twitter, flags),
        _figure(metrics.precision_score, twitter, flags),
        *(_figure(metrics.roc_auc_score, each, judge(each)[1]) for each in maia),
        f"{(judge(hard)[0] == hard.truth).sum()} of {len(hard.truth)}",
        _figure(lambda _, found: found.mean(), slack, judge(slack)[0], 1000),
    ]


def _main_table(scorer: Scorer, data: Data, run: Path | None, bart: bool) -> str:
    rows = [
        ["**Chat Capsule**", *_main_row(bundle_judge(scorer), data)],
        ["state reset at every turn", *_main_row(bundle_judge(scorer, context=False), data)],
    ]
    if run:
        rows.append(["before quantising", *_main_row(_torch_judge(run), data, _SLOW_SAMPLE)])
    training, held_out = data.training(), data.held_out()
    others: list[tuple[str, peers.Peer, int]] = [
        ("TF-IDF + LR", peers.tf_idf(training.texts, training.truth), 1),
        ("DistilBERT SST-2, int8", peers.distilbert, _SLOW_SAMPLE),
        ("VADER", peers.vader, 1),
    ]
    if bart:
        others.append(("BART-large zero-shot", peers.bart_zero_shot, _SLOW_SAMPLE))
    for name, peer, every in others:
        rows.append([name, *_main_row(_peer_judge(peer, held_out), data, every)])
    headers = ["", "anger F1", "precision", "MAIA, English", "MAIA, original", "hard cases"]
    return tabulate(rows, [*headers, "flags per 1,000"], "github")


def _macro_f1(labels: Sequence[str]) -> Callable[[Array, Array], float]:
    return lambda truth, found: metrics.f1_score(
        truth, found, labels=list(labels), average="macro", zero_division=0
    )


def _heads_table(scorer: Scorer, data: Data) -> str:
    cases = data.twitter()
    pairs = zip(cases.conversations, cases.answers, strict=True)
    emotions = [each.turns[index].emotion for each, answers in pairs for index in answers]
    sizes = [len(each) for each in cases.answers]
    without_comfort = _macro_f1([label for label in EMOTIONS if label != "comfort"])
    rows = []
    for name, context in [("**Chat Capsule**", True), ("state reset at every turn", False)]:
        found = [score.emotion.label for score in scores_of(scorer, cases, context)]
        row = [name, str(Figure(without_comfort, emotions, found, sizes))]
        jobs = [
            (scorer.initial_state, c.utterances[0 if context else -1 :])
            for c in cases.conversations
        ]
        last = [scores[-1] for _, scores in scorer.advance(jobs)]
        for head in DIALOG_HEADS:
            truth = [getattr(each, head) for each in cases.conversations]
            found = [getattr(score, head).label for score in last]
            row.append(str(Figure(_macro_f1(LABELS[head]), truth, found, [1] * len(last))))
        rows.append(row)
    return tabulate(rows, ["macro-F1", "emotion", *DIALOG_HEADS], "github")


def _calibration_table(scorer: Scorer, data: Data) -> str:
    cases = data.twitter()
    anger = np.array([score.anger for score in scores_of(scorer, cases)])
    rows = []
    for low, high in pairwise([0, 0.1, 0.3, 0.5, 0.7, 0.85, 1]):
        inside = (anger > low) & (anger <= high)
        said, was = anger[inside].mean(), np.array(cases.truth)[inside].mean()
        rows.append([f"{low:.0%} to {high:.0%}", inside.sum(), f"{said:.0%}", f"{was:.0%}"])
    return tabulate(rows, ["how sure", "turns", "mean", "were angry"], "github")


def _languages_table(scorer: Scorer, data: Data) -> str:
    judge, rows = bundle_judge(scorer), []
    for language in ("en", "de", "es", "pt", "fr", "zh"):
        written = checks("misleading" if language == "en" else "languages", language)
        real = "not covered"
        if language in BRIGHTER:
            cases = data.brighter(language)
            real = _figure(metrics.roc_auc_score, cases, judge(cases)[1])
        rows.append([language, real, _figure(metrics.f1_score, written, judge(written)[0])])
    return tabulate(rows, ["", "BRIGHTER, anger AUROC", "written checks, anger F1"], "github")


def tables(scorer: Scorer, data: Data, run: Path | None, bart: bool) -> Iterator[str]:
    yield _main_table(scorer, data, run, bart)
    yield _heads_table(scorer, data)
    yield _calibration_table(scorer, data)
    yield _languages_table(scorer, data)
