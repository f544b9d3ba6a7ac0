"""How to cite the paper, its data, and the treebank that our parser learns from."""

from headtohead.papers.references import Citation, Reference

PAPER = Reference(
    key="wang2021clause",
    authors=("Wang, Ruiqi", "Luo, Zhiyong", "Liu, Xiang", "Han, Ruifang", "Li, Shuxin"),
    title="Machine Reading Comprehension Based on Clause Complex",
    original_title="基于小句复合体的中文机器阅读理解研究",
    venue="CCL 2021",
    year=2021,
    pages=(723, 735),
    url="https://aclanthology.org/2021.ccl-1.65",
    note="In Chinese",
)
CMRC2018 = Reference(
    key="cui2019cmrc",
    authors=(
        "Cui, Yiming",
        "Liu, Ting",
        "Che, Wanxiang",
        "Xiao, Li",
        "Chen, Zhipeng",
        "Ma, Wentao",
        "Wang, Shijin",
        "Hu, Guoping",
    ),
    title="A Span-Extraction Dataset for Chinese Machine Reading Comprehension",
    venue="EMNLP-IJCNLP 2019",
    year=2019,
    pages=(5886, 5891),
    url="https://www.aclweb.org/anthology/D19-1600",
)
GSDSIMP = Reference(
    key="gsdsimp",
    authors=("Universal Dependencies",),
    title="UD Chinese GSDSimp",
    url="https://github.com/UniversalDependencies/UD_Chinese-GSDSimp",
)

CITATION = Citation(PAPER, {"cmrc2018": CMRC2018, "ud-gsdsimp": GSDSIMP})
