import json
from dataclasses import replace

import pytest

from headtohead.errors import UserError
from headtohead.papers.clause_complexes.clauses.passage import Source
from headtohead.papers.clause_complexes.clauses.scoring import score
from headtohead.papers.clause_complexes.clauses.treebank import read_treebank

SHARED = (
    "昨天/NOUN/6/nmod:tmod ，/PUNCT/1/punct 我/PRON/5/nmod 的/PART/3/case 妹妹/NOUN/6/nsubj 来了/VERB/0/root "
    "，/PUNCT/8/punct 坐下/VERB/6/conj ，/PUNCT/11/punct 天/NOUN/11/nsubj 黑了/ADJ/6/parataxis"
)
POSTPOSED = "吃完/VERB/4/advcl ，/PUNCT/1/punct 他/PRON/4/nsubj:pass 走了/VERB/0/root"
NO_SUBJECT = "下雨/VERB/0/root ，/PUNCT/1/punct 刮风/VERB/1/conj"


def test_a_predicate_without_a_subject_shares_that_of_its_head(conllu_file):
    passages = read_treebank(conllu_file(SHARED, POSTPOSED, NO_SUBJECT))
    namings = [[p.words(c.naming) if c.known else None for c in p.clauses] for p in passages]
    assert namings == [[None, "", "我的妹妹", ""], ["他", ""], [None, None]]
    assert passages[0].words([passages[0].clauses[2].head]) == "妹妹"
    assert {passage.source for passage in passages} == {Source.TREEBANK}


@pytest.mark.parametrize(("naming", "right"), [((5, 7), 1), ((0, 9), 1), ((3, 6), 0), (None, 0)])
def test_a_naming_is_right_if_it_holds_the_head_word(conllu_file, naming, right):
    (gold,) = read_treebank(conllu_file(SHARED))
    clauses = list(gold.clauses)
    clauses[2] = replace(clauses[2], naming=(naming,) if naming else (), head=None)
    tallies = score([gold], [replace(gold, clauses=tuple(clauses))])
    assert [(tallies[row].cases, tallies[row].right) for row in ("all", "sharing")] == [
        (3, 2 + right),
        (1, right),
    ]
    assert tallies["confluence"].accuracy is None


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        ("来/VERB/9/conj", "word 9, which isn't there"),
        ("来/VERB/2/conj 去/VERB/1/conj", "hangs on itself"),
        ("来/VERB/_/root", "has no head"),
        ("来/VERB/x/root", "ten fields"),
    ],
)
def test_a_broken_tree_names_its_sentence(conllu_file, sentence, message):
    with pytest.raises(UserError, match=f"trees.conllu, sentence at line 6: .*{message}"):
        read_treebank(conllu_file(NO_SUBJECT, sentence))


def test_the_derivation_agrees_with_the_reference_labels(mirror):
    derived = {}
    for passage in read_treebank(mirror / "ud_chinese_gsdsimp/zh_gsdsimp-ud-test.conllu"):
        # The reference counts offsets in the text without its spaces.
        offsets = [len(passage.text[:at].replace(" ", "")) for at in range(len(passage.text) + 1)]
        for clause in filter(lambda clause: clause.known, passage.clauses):
            head = clause.head and [offsets[at] for at in clause.head]
            derived[passage.text.replace(" ", ""), offsets[clause.start]] = head
    rows = map(json.loads, (mirror / "reference/gsdsimp_test_subjects.jsonl").read_bytes().splitlines())
    same = [
        derived.get((row["text"], clause["start"]), "absent") == clause["subject"]
        for row in rows
        for clause in row["clauses"]
    ]
    assert sum(same) / len(same) > 0.97
