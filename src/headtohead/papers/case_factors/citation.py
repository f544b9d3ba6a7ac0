"""How to cite the paper and its data."""

from headtohead.papers.case_factors.sources import SOURCES
from headtohead.papers.references import Citation, Reference

PAPER = Reference(
    key="liu2020case",
    authors=(
        "Liu, Haishun",
        "Wang, Lei",
        "Sun, Yuanyuan",
        "Chen, Yanguang",
        "Zhang, Shuchen",
        "Lin, Hongfei",
    ),
    title="A Method for Case Factor Recognition Based on Pre-trained Language Models",
    original_title="基于预训练语言模型的案件要素识别方法",
    venue="CCL 2020",
    year=2020,
    pages=(743, 753),
    note="In Chinese. The authors are those of its journal version, of 2021",
)
CAIL2019 = Reference(
    key="cail2019",
    authors=("China AI and Law Challenge",),
    title="CAIL2019: Case Factor Recognition",
    year=2019,
    url="https://github.com/china-ai-law-challenge/CAIL2019",
)

CITATION = Citation(PAPER, {name: CAIL2019 for name, source in SOURCES.items() if not source.sample})
