import json

import pytest

from headtohead.papers.clause_complexes.clauses.passage import Clause
from headtohead.papers.clause_complexes.clauses.scoring import is_right
from headtohead.papers.clause_complexes.clauses.splitting import unlabelled


@pytest.fixture
def conllu_file(tmp_path):
    """Save sentences whose words are written `form/TAG/head/relation`."""

    def save(*sentences):
        def rows(sentence):
            for number, word in enumerate(sentence.split(), start=1):
                form, tag, head, relation = word.split("/")
                yield f"{number}\t{form}\t_\t{tag}\t_\t_\t{head}\t{relation}\t_\tSpaceAfter=No\n"

        path = tmp_path / "trees.conllu"
        path.write_text("\n".join("# a comment\n" + "".join(rows(text)) for text in sentences), "utf-8")
        return path

    return save


@pytest.fixture
def reference_scores(mirror):
    """A clause that the reference starts inside brackets isn't one of ours, and counts as wrong."""
    rows = list(map(json.loads, (mirror / "reference/gsdsimp_test_subjects.jsonl").read_bytes().splitlines()))

    def score(labeller):
        results = {"all": [], "sharing": []}
        for row, passage in zip(rows, labeller([unlabelled(row["text"]) for row in rows]), strict=True):
            predicted = {clause.start: clause for clause in passage.clauses}
            for wanted in row["clauses"]:
                given = predicted.get(wanted["start"])
                head = wanted["subject"] and tuple(wanted["subject"])
                right = given is not None and is_right(Clause(given.start, given.end, head=head), given)
                for name in results if head else ["all"]:
                    results[name].append(right)
        for name, rights in results.items():
            print(f"{name}: {100 * sum(rights) / len(rights):.1f} ({sum(rights)} of {len(rights)})")
        return {name: 100 * sum(rights) / len(rights) for name, rights in results.items()}

    return score
