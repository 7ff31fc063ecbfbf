"""The tables `confidence` and `metacognition` in sentences and as text."""

from collections.abc import Iterator

import pandas as pd

from analysis.report.summaries import nouns, records, text_table
from analysis.stats.confidence import RATINGS
from analysis.stats.results import Results
from analysis.wording import percent, with_interval


def confidence_findings(results: Results) -> Iterator[str]:
    areas = {row.observer: row for row in records(results.metacognition) if row.basis == RATINGS}
    for group in results.groups:
        if group.kind == "model" or group.name not in areas:
            continue
        row, who = areas[group.name], group.who
        if pd.isna(row.auroc):
            yield f"Confidence cannot be related to accuracy for {who}: {row.note}."
            continue
        verdict = "was not shown to differ between right and wrong answers"
        if round(row.low, 2) > 0.5 or round(row.high, 2) < 0.5:  # As printed.
            verdict = (
                f"was {'higher' if row.auroc > 0.5 else 'lower'} after right answers than after wrong ones"
            )
        text = f"The confidence of {who} {verdict}: AUROC = {with_interval(row.auroc, row.low, row.high)}"
        text += ", where 0.5 is no insight and 1 is perfect."
        ratings = results.confidence[results.confidence["observer"] == group.name]
        if len(ratings) > 1 and ratings["confidence_levels"].nunique() == 1:
            least, most = (percent(share) for share in ratings["accuracy"].iloc[[0, -1]])
            text += f" Their least sure answers were {least} correct, and their surest {most}."
        yield text


def ratings_summary(results: Results) -> pd.DataFrame:
    names = nouns(results)
    rows = [
        {
            "Observer": names[row.observer],
            "Confidence": f"{row.confidence:g} of {row.confidence_levels}",
            "Accuracy": with_interval(row.accuracy, row.low, row.high, as_percent=True),
            "Trials": f"{row.n:,}",
            "Share": percent(row.share),
        }
        for row in records(results.confidence)
    ]
    return text_table(rows)


def areas_summary(results: Results, members: bool) -> pd.DataFrame:
    """The groups' rows, or with `members` each participant's and seed's."""
    names, table = nouns(results), results.metacognition
    rows = [
        {
            "Observer": names.get(row.observer, row.observer),
            "AUROC": with_interval(row.auroc, row.low, row.high),
            "From": row.basis,
            "Trials": f"{row.n:,}",
            "Errors": f"{row.errors:,}",
            "Note": row.note,
        }
        for row in records(table[table["observer"].isin(list(names)) != members])
    ]
    return text_table(rows)
