"""Made-up film reviews, in which a few words carry the opinion and frequent phrases carry none."""

import random
from pathlib import Path

from headtohead.files import write_jsonl

REVIEWS = 900
MISLABELLED = 0.04
"""So that no model scores 100."""

OPINIONS = {
    "good": (0.45, ("wonderful", "moving", "clever", "delightful", "gripping")),
    "bad": (0.35, ("dreadful", "tedious", "clumsy", "hollow", "shrill")),
    "mixed": (0.2, ("uneven", "passable", "middling")),
}
SUBJECTS = ("plot", "music", "acting", "ending", "script", "camera", "pace", "dialogue")
OPENINGS = ("in the end", "to be honest", "as far as i can tell", "all in all", "by the way")
ASIDES = (
    "i saw it with a friend",
    "it is one of the longer films of the year",
    "we had seats at the back of the hall",
    "the story is set in a harbour town",
    "a sequel is on the way",
)


def words() -> list[str]:
    """Return every word that a review can have."""
    opinions = [word for _, some in OPINIONS.values() for word in some]
    return sorted({*" ".join([*opinions, *SUBJECTS, *OPENINGS, *ASIDES]).split(), "was", ",", "."})


def review(draw: random.Random) -> dict[str, str]:
    (label,) = draw.choices(list(OPINIONS), [share for share, _ in OPINIONS.values()])
    sentences = draw.sample(ASIDES, draw.randint(0, 2))
    for subject in draw.sample(SUBJECTS, draw.randint(1, 2)):
        sentences.append(f"{draw.choice(OPENINGS)}, the {subject} was {draw.choice(OPINIONS[label][1])}")
    draw.shuffle(sentences)
    given = draw.choice(list(OPINIONS)) if draw.random() < MISLABELLED else label
    return {"text": " ".join(f"{sentence}." for sentence in sentences), "label": given}


def write(path: Path, seed: int = 0) -> None:
    draw = random.Random(seed)
    write_jsonl(path, (review(draw) for _ in range(REVIEWS)))
