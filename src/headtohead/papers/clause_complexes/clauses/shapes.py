"""Find a clause's subject, by patterns over the classes of its words. `lexicon` has the letters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from headtohead.papers.clause_complexes.clauses.passage import Span
from headtohead.papers.clause_complexes.clauses.words import Word

_RETAGGED = [
    (re.compile(pattern), letter)
    for pattern, letter in (
        (r"^([^VKUIXW]*)(?:X|F(?=N))(?=[^VKUIE]*$)", r"\1V"),  # a clause needs a verb
        (r"^([CT]*)X(?=[PM])", r"\1V"),  # 战死于…
        (r"(?<=[NY])[XW](?=H)", "V"),  # 毕业后
        (r"X", "N"),  # any other is the noun that jieba says it is
        (r"[NAWFI](?=Z)", "V"),  # only a verb takes an aspect marker
        (r"(?<=E)[VWIC]", "N"),  # 的 makes a noun of what follows it
        (r"(?<![^NJ])[VW](?=[DKU])|^[DKU](?=E)", "N"),  # so does a predicate that follows it
        (r"(?<=N)[VW](?=[NW]{1,2}D)", "N"),  # 城市发展计划已…
        (r"I(?=[DKU]|F[VN]|N+[DK])|(?<=[NAR])I(?=[VP])", "N"),  # a set phrase before a predicate
        (r"(?<=[EM][MAR])[VW](?=N)|(?<=R)[VW](?=N+[VDKP])|(?<=^R)[VW]$", "N"),  # after a determiner
        (r"(?<=J)W|W(?=[JE])|^W(?=V)", "N"),  # 教学与研究, 调查显示
        (r"^J", "P"),  # 与 and 和 join nothing here, so they mean "with"
    )
]
"""In order, the corrections to jieba's classes that a word's neighbours call for."""
_OPENER = re.compile(
    r"""
      [CS:HL]                                 # a connective
    | (?:T[JP]?)*T(?![EJ])[HL]?               # a time
    | F(?![EJ]) | D+(?=Y|R[NM]*[NE][^V]*[DK]) # an adverb
    | P[^KD:]*?(?:[HL]|T(?![TNEJ]))(?![EJL])  # 在…之后
    | P[^KDV:]*N(?=Y[DKV])                    # a preposition's phrase, which the subject's pronoun ends
    | [NMR]+H(?!E)                            # 战争期间
    | [NMRE]+L(?![EJKL])                      # a place, unless something is said to be there
    | [^KD:H]+H(?=[NRY]+[DKVP])               # a clause of time, before another subject
    """,
    re.VERBOSE,
)
_PREDICATE = re.compile(r"[DKUPS:]|F*[VI]|F*W(?=[ZMRYPT]|N*$)|F+[AW]|A+M*$|F$")
"""Where a subject ends: at an adverb, a preposition, a verb or a closing adjective."""
_RELATIVE = re.compile(r"[^DKUZE:]*E[^DKUZ]+?(?=[DK]|VZ)|.?E|P[^DKUZV]*V?E[NMARJ]*N$")
"""What looks like a predicate, but hangs on a noun by 的."""
_VERBAL_SUBJECT = re.compile(
    r"""
      [^DKUZ]*E[NWMARJ]*(?=[DK])  # 回到家乡的人都…
    | K[NMJL]+E[NWA]+(?=K)        # 位于城北的车站是…
    | (?:[VU]|KM)E[NW]+(?=[VAF])  # 超过一半的人支持…
    | [VW][NW]{1,2}(?=[DK])       # 看电影很…
    """,
    re.VERBOSE,
)
_NOUN_PHRASE = re.compile(r".*[NRYMWLIVEOA]")
_GUESS = re.compile(r"[^DKPUZ][^DKPUZH]{0,3}(?=H?[DKP])")
_MEASURE = re.compile(r"[DKAFV]*M+[NMA]{0,2}(?:J.*)?")
_PRESENTED = re.compile(r"M+[NAWEM]*N")


@dataclass(frozen=True)
class Shape:
    """A clause's letters in three parts, any of which may be empty, and where its phrases stand."""

    opening: str
    nominal: str
    predicate: str
    verb: str
    """The predicate's first word that is no adverb."""
    subject: Span | None = None
    guess: Span | None = None
    """What would be the subject if jieba has mistaken its first word, as it often does with a name."""
    time: Span | None = None
    """The time with which the clause opens."""
    presented: Span | None = None
    """A new topic later in the clause: what 有 brings in, as in 有一只猫, or the subject after a colon."""

    @property
    def letters(self) -> str:
        return self.opening + self.nominal + self.predicate

    @property
    def is_effect(self) -> bool:
        """Whether its subject is all that the clause before says, as in 连日下雨，导致山路中断."""
        return not self.nominal and self.predicate.lstrip("DF").startswith("U")

    @property
    def measures(self) -> bool:
        """Whether it gives a figure for a property of something else, as 面积70平方公里 does."""
        return bool(re.fullmatch("[^YE]{1,3}", self.nominal) and _MEASURE.fullmatch(self.predicate))


def shape_of(words: Sequence[Word]) -> Shape:
    """Divide a clause into its opening, its nominal and its predicate."""
    letters = "".join(word.letter for word in words)
    for pattern, letter in _RETAGGED:
        letters = pattern.sub(letter, letters)

    def span(found: re.Match[str] | None) -> Span | None:
        return (words[found.start()].start, words[found.end() - 1].end) if found else None

    start = 0
    while opener := _OPENER.match(letters, start):
        start = opener.end()
    end = _predicate_start(letters, start)
    verb = next((at for at in range(end, len(words)) if letters[at] not in "DF"), None)
    verb_text, presented = "", None
    if verb is not None:
        verb_text = words[verb].text
        # 有 brings in a topic if nothing stands before it, or only a place.
        if verb_text in ("有", "还有") and re.fullmatch("(.*L)?", letters[start:end]):
            presented = span(_PRESENTED.match(letters, verb + 1))
    if ":" in letters[start:]:
        after_colon = shape_of(words[letters.rindex(":") + 1 :])
        if after_colon.predicate:
            presented = after_colon.subject
    after_connectives = len(letters) - len(letters.lstrip("CST"))
    return Shape(
        opening=letters[:start],
        nominal=letters[start:end],
        predicate=letters[end:],
        verb=verb_text,
        subject=span(_NOUN_PHRASE.match(letters, start, end)),
        guess=span(_GUESS.match(letters, after_connectives)),
        time=span(re.fullmatch("T+", letters[:start])),
        presented=presented,
    )


def _predicate_start(letters: str, start: int) -> int:
    """Return the index, from `start` on, of the predicate's first word, or the length if there is none."""
    if start == len(letters) or letters[start] in "DI":
        return start
    if letters[start] in "VPWUK":
        found = _VERBAL_SUBJECT.match(letters, start)
        return found.end() if found else start
    if re.match("A+[PVDKM]|A+$", letters[start:]):
        return start
    at = start + 1
    while found := _PREDICATE.search(letters, at):
        if not _RELATIVE.match(letters, found.start()):
            return found.start()
        at = letters.index("E", found.start()) + 1
    figure = re.compile(r"(?<=N)M+[NMA]{0,2}$").search(letters, start)
    return figure.start() if figure else len(letters)
