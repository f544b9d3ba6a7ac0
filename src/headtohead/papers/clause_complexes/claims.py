"""What the paper claims. It argues from exact match, as in its Tables 1 and 5, so that is the metric."""

from headtohead.papers.clause_complexes.published import DOMAIN, READERS
from headtohead.papers.paper import Claim


def _claim(text: str, baseline: str, candidate: str, obstacle: str = "") -> Claim:
    return Claim(text, READERS, baseline, candidate, "em", (DOMAIN,), obstacle)


CLAIMS = (
    _claim("Adding a clause parser's encoder to BERT improves its answers", "reader", "reader-ntc-add"),
    _claim("Learning clauses and answers together improves them", "reader", "reader-ntc-joint"),
    _claim("Learning clauses first improves the answers", "reader", "reader-ntc"),
    _claim(
        "Adding a clause parser's encoder helps RoBERTa-wwm-ext too",
        "roberta-reader",
        "roberta-reader-ntc-add",
        "It needs the encoder hfl/chinese-roberta-wwm-ext, which we have not run.",
    ),
)
