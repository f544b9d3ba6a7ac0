"""What the paper claims. Tagging gains on two of its data sets and loses on two, so each has its own row."""

from headtohead.papers.paper import Claim
from headtohead.papers.stop_phrases.published import CLASSIFYING, VOCABULARIES


def _tagging_helps(domain: str, obstacle: str = "") -> Claim:
    return Claim(
        f"Tagging stop phrases helps a classifier on {domain}",
        CLASSIFYING,
        baseline="single-task",
        candidate="multi-task",
        metric="weighted_f1",
        domains=(domain,),
        obstacle=obstacle,
    )


CLAIMS = (
    _tagging_helps("IMDb"),
    _tagging_helps("LiMiT"),
    _tagging_helps("Yelp"),
    _tagging_helps("Amazon", "Its publisher has withdrawn the Amazon reviews, and we have no copy."),
    Claim(
        "Adding 3,200 frequent phrases to the vocabulary helps on IMDb",
        VOCABULARIES,
        baseline="unigram",
        candidate="unigram-3200",
        metric="f1:pos",
        domains=("IMDb",),
    ),
)
