"""Matchers at finding the FAQ entry for each query."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from eval.results import Detail, Result
from eval.scoring import binary, slices
from nlp import Faq, Hit, Index, Matcher, Retrieval, TextGroups, fit_threshold
from rnnkit import Bootstrap, Comparison, InputError, Message, sentences

_SHOWN = 10
_TRUTH = Message("First hit right"), Message("First hit wrong")
_PREDICTED = Message("Answered"), Message("No answer")


def score_faq(
    title: str,
    method: str,
    matchers: Mapping[str, Matcher],
    faq: Faq,
    queries: Faq,
    seed: int,
    trained_on: Collection[str] | None = None,
) -> tuple[Result, dict[str, list[Hit]]]:
    """The result, and each matcher's first hits. A query with no entry should get no answer."""
    texts, expected = queries.questions.texts, faq.groups_of(queries)
    if not (in_scope := expected >= 0).any():
        raise InputError(
            "No query's intent or answer is in the FAQ. Check {--label} and {--answer}."
        )
    retrieval = Retrieval(faq.questions, TextGroups(texts, expected))
    bootstrap = Bootstrap(np.arange(len(texts)), seed)
    group_at = dict(zip(faq.rows.index, faq.questions.groups, strict=True))

    def refusal_metrics(right: np.ndarray, answered: np.ndarray) -> dict[str, np.ndarray]:
        right_and_answered = np.where(in_scope, right & answered, np.nan)
        return {
            "right_and_answered": 100 * bootstrap.mean(right_and_answered),
            "out_of_scope_refused": 100 * bootstrap.mean(np.where(in_scope, np.nan, ~answered)),
        }

    first_hits, outcomes, scored, details = {}, {}, {}, []
    for name, matcher in matchers.items():
        results = Index.build(matcher, faq).search(texts)
        hit_is_right = np.zeros((len(texts), 5), bool)
        for row, hits, group in zip(hit_is_right, results, expected, strict=True):
            row[: len(hits)] = [group_at[hit.row] == group for hit in hits]
        first, right = [hits[0] for hits in results], hit_is_right[:, 0]
        answered = np.array([hit.is_match for hit in first])
        probability = np.array([hit.probability for hit in first])
        first_hits[name], outcomes[name] = first, (probability, right)
        scored[name] = retrieval.metrics(hit_is_right, bootstrap) | refusal_metrics(right, answered)
        scored[name]["calibration_error"] = binary.calibration_error(probability, right, bootstrap)
        if 0 < right.sum() < len(right):
            best = fit_threshold(probability, right, "accuracy", smooth=False)
            at_best = binary.at_threshold(name, best, matcher.search_calibration.threshold)
            scored[at_best] = refusal_metrics(right, probability >= best)
        details.append(binary.confusion(name, answered, right, _TRUTH, _PREDICTED))
        details += _mistakes(name, queries, first, np.flatnonzero(~right))
    lexical = retrieval.search_by_tfidf()
    scored["TF-IDF"] = retrieval.metrics(lexical, bootstrap)
    sizes = Message(
        "{queries:,} queries search {questions:,} questions in {entries:,} entries; {missing:,} "
        "of the queries have no entry, and should get no answer.",
        queries=len(texts),
        questions=len(faq.rows),
        entries=len(set(group_at.values())),
        missing=(~in_scope).sum(),
    )
    comparison = Comparison(scored, [*matchers], ["TF-IDF"], "top_1", bootstrap)
    result = Result.of(title, sentences(method, sizes, binary.ABOUT_THRESHOLDS), comparison)

    masks, indexed = slices.text_slices(matchers.values(), texts), set(faq.questions.texts)
    if trained_on is not None:
        seen = np.array([text in trained_on for text in texts])
        masks |= {slices.SEEN: seen, slices.UNSEEN: ~seen}
        result.verdicts.append(slices.overlap_verdict(seen.mean()))
    masks[Message("In the FAQ word for word")] = np.array([text in indexed for text in texts])
    masks = {kind: mask & in_scope for kind, mask in masks.items()}
    top_1 = {name: 100.0 * right for name, (_, right) in outcomes.items()}
    top_1["TF-IDF"] = 100.0 * lexical[:, 0]
    by_kind = slices.slice_table(Message("Top 1 by kind of text"), masks, top_1, ".1f")
    result.details = [by_kind, *details]
    result.charts = [binary.precision_recall_chart(outcomes), binary.calibration_chart(outcomes)]
    return result, first_hits


def _mistakes(name: str, queries: Faq, first: list[Hit], wrong: np.ndarray) -> list[Detail]:
    labels, texts = queries.rows.label.tolist(), queries.rows.text.tolist()
    confused = Counter((labels[i], first[i].label) for i in wrong).most_common(_SHOWN)
    worst = sorted(wrong, key=lambda i: -first[i].probability)[:_SHOWN]
    entries = [Message("Wanted"), Message("Found")]
    return [
        Detail(
            Message("Entries that {model} confuses most", model=name),
            [*entries, Message("Count")],
            [[*pair, f"{count:,}"] for pair, count in confused],
        ),
        Detail(
            Message("Worst mistakes of {model}", model=name),
            [Message("Query"), *entries, Message("Probability")],
            [[texts[i], labels[i], first[i].label, f"{first[i].probability:.3f}"] for i in worst],
        ),
    ]
