"""Made-up court sentences in the CAIL2019 format, with labels that are correlated, unbalanced and noisy."""

import json
import random
from pathlib import Path
from typing import NamedTuple

from headtohead.files import write_text

DOCUMENTS = 120
UNLABELLED = 0.05
"""How often a factor is in the sentence but not among its labels, so that no model scores 100."""


class Factor(NamedTuple):
    name: str
    chance: float
    phrases: tuple[str, ...]
    follows: tuple[str, float] | None = None
    """An earlier factor, and this one's chance beside it."""


FACTORS = {
    "S1": Factor("返还借款", 0.2, ("请求返还借款", "应当归还本金", "要求偿还全部欠款")),
    "S2": Factor("支付利息", 0.03, ("并支付逾期利息", "按月计付利息", "另付罚息"), ("S1", 0.6)),
    "S3": Factor("有借贷证明", 0.12, ("出具借条一张", "写有欠条为凭", "提交了转账凭证")),
    "S4": Factor("订立保证合同", 0.07, ("签订保证合同", "以担保人身份签字")),
    "S5": Factor("连带保证", 0.01, ("承担连带责任", "负连带清偿义务"), ("S4", 0.7)),
    "S6": Factor("催告还款", 0.05, ("经多次催要", "曾发函催收")),
    "S7": Factor("拒绝偿还", 0.01, ("至今拒不履行", "一再推诿拖延"), ("S6", 0.4)),
    "S8": Factor("转让债权", 0.012, ("已将债权转让", "受让了该笔债权")),
}
OPENINGS = ("原告称", "被告称", "经审理查明", "本院认为", "证人称", "另查明")
PARTIES = ("甲方", "乙方", "丙公司", "丁银行")
# Some share characters with a factor's phrase, without meaning it.
FILLERS = (
    "双方系朋友关系",
    "因经营需要资金",
    "未到庭参加诉讼",
    "本案现已审理终结",
    "对此没有异议",
    "未出具书面意见",
    "保证陈述属实",
    "已支付诉讼费",
    "要求延期开庭",
)


def alphabet() -> list[str]:
    """Return every character that a sentence can have."""
    phrases = [phrase for factor in FACTORS.values() for phrase in factor.phrases]
    return sorted(set("".join([*phrases, *OPENINGS, *PARTIES, *FILLERS, "，。"])))


def sentence(draw: random.Random) -> dict[str, object]:
    present: list[str] = []
    for code, factor in FACTORS.items():
        chance = factor.chance
        if factor.follows:
            earlier, chance_beside_it = factor.follows
            if earlier in present:
                chance = chance_beside_it
        if draw.random() < chance:
            present.append(code)
    clauses = [draw.choice(FACTORS[code].phrases) for code in present]
    clauses += draw.sample(FILLERS, draw.randint(1, 3))
    draw.shuffle(clauses)
    text = f"{draw.choice(OPENINGS)}，{draw.choice(PARTIES)}{'，'.join(clauses)}。"
    return {"labels": [code for code in present if draw.random() >= UNLABELLED], "sentence": text}


def write(documents: Path, seed: int = 0) -> None:
    """Write the documents, and the two label files beside them."""
    draw = random.Random(seed)
    made = [[sentence(draw) for _ in range(draw.randint(6, 18))] for _ in range(DOCUMENTS)]
    write_text(documents, "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in made))
    write_text(documents.with_name("tags.txt"), "".join(f"{code}\n" for code in FACTORS))
    write_text(documents.with_name("selectedtags.txt"), "".join(f"{one.name}\n" for one in FACTORS.values()))
