"""Made-up lives, whose clauses leave out who they are about, and questions on them."""

import random
from pathlib import Path
from typing import Any

from headtohead.files import write_jsonl

PASSAGES = 300
TWO_FACTS = 0.2
"""How often a passage can answer two questions, so that a reader must heed which is asked."""
PEOPLE = ("林岚", "周平", "陈静", "王磊", "李娜", "张伟")
FACTS = (
    ("出生在{}", "{}出生在哪里？", ("杭州", "成都", "西安", "南京")),
    ("喜欢{}", "{}喜欢什么？", ("音乐", "围棋", "书法", "足球")),
    ("担任{}", "{}担任什么？", ("校长", "经理", "编辑", "工程师")),
    ("研究{}", "{}研究什么？", ("法律", "历史", "数学", "植物")),
)
"""A clause, the question that it answers, and its answers."""
ASIDES = ("是本地人", "有两个孩子", "常常出差", "已经退休", "写过几本书", "没有结婚")


def alphabet() -> list[str]:
    """Return every character that a passage or a question can have."""
    facts = "".join(clause + question + "".join(answers) for clause, question, answers in FACTS)
    return sorted(set("".join([*PEOPLE, *ASIDES]) + facts + "，。") - set("{}"))


def questions(number: int, draw: random.Random) -> list[dict[str, Any]]:
    """Make up a passage of five clauses about two people, and return the questions on it."""
    context, asked = "", []
    facts = draw.sample(FACTS, 2 if draw.random() < TWO_FACTS else 1)
    asides = [(aside, "", ()) for aside in draw.sample(ASIDES, 5 - len(facts))]
    clauses = draw.sample([*facts, *asides], 5)
    for person, own in zip(draw.sample(PEOPLE, 2), (clauses[:3], clauses[3:]), strict=True):
        context += person
        for clause, question, answers in own:
            if answers:
                text = draw.choice(answers)
                answer = {"text": text, "start": len(context) + clause.index("{")}
                asked.append({"question": question.format(person), "answers": [answer]})
                clause = clause.format(text)
            context += clause + "，"
        context = context[:-1] + "。"
    return [
        {"id": f"{number}-{at}", "context": context, **one, "group": str(number)}
        for at, one in enumerate(asked)
    ]


def write(path: Path, seed: int = 0) -> None:
    draw = random.Random(seed)
    write_jsonl(path, (one for number in range(PASSAGES) for one in questions(number, draw)))
