"""Other ways to find an angry message. Each maps texts to scores, higher for angrier."""

from collections.abc import Callable, Sequence

import torch
from joblib import Memory
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from transformers import pipeline
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from benchmarks.distilbert import CACHE, OnnxDistilBert

Peer = Callable[[Sequence[str]], list[float]]


def vader(texts: Sequence[str]) -> list[float]:
    analyzer = SentimentIntensityAnalyzer()
    return [-analyzer.polarity_scores(text)["compound"] for text in texts]


def distilbert(texts: Sequence[str]) -> list[float]:
    return OnnxDistilBert().score(texts, batch_size=1)


@Memory(CACHE, verbose=0).cache  # type: ignore[untyped-decorator]
def bart_zero_shot(texts: Sequence[str]) -> list[float]:
    """It takes minutes, so its answers are kept."""
    classify = pipeline(
        "zero-shot-classification", "facebook/bart-large-mnli", dtype=torch.bfloat16
    )
    by_length = sorted(set(texts), key=len)
    results = classify(
        [text[:1000] or "." for text in by_length],
        batch_size=16,
        candidate_labels=["angry"],
        hypothesis_template="The customer is {}.",
    )
    scores = {text: result["scores"][0] for text, result in zip(by_length, results, strict=True)}
    return [scores[text] for text in texts]


def tf_idf(texts: Sequence[str], angry: Sequence[bool]) -> Peer:
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    model = make_pipeline(
        vectorizer, LogisticRegression(C=4, class_weight="balanced", max_iter=500)
    )
    model.fit(texts, angry)
    return lambda unseen: list(model.predict_proba(unseen)[:, 1])
