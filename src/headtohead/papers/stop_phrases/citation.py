"""How to cite the paper and its data."""

from headtohead.papers.references import Citation, Reference

PAPER = Reference(
    key="kimura-stop-phrases",
    authors=("Kimura, Yusuke", "Komamizu, Takahiro", "Hatano, Kenji"),
    title="Document Classification Together with Stop-Phrase Extraction",
    original_title="ストップフレーズ抽出を併用した文書分類",
    note="In Japanese. The English title is a translation, and the venue and year are not known",
)
AMAZON = Reference(
    key="keung2020amazon",
    authors=("Keung, Phillip", "Lu, Yichao", "Szarvas, György", "Smith, Noah A."),
    title="The Multilingual Amazon Reviews Corpus",
    venue="EMNLP 2020",
    year=2020,
    pages=(4563, 4568),
)
IMDB = Reference(
    key="maas2011imdb",
    authors=(
        "Maas, Andrew L.",
        "Daly, Raymond E.",
        "Pham, Peter T.",
        "Huang, Dan",
        "Ng, Andrew Y.",
        "Potts, Christopher",
    ),
    title="Learning Word Vectors for Sentiment Analysis",
    venue="ACL-HLT 2011",
    year=2011,
    pages=(142, 150),
)
LIMIT = Reference(
    key="manotas2020limit",
    authors=("Manotas, Irene", "Vo, Ngoc Phuoc An", "Sheinin, Vadim"),
    title="LiMiT: The Literal Motion in Text Dataset",
    venue="Findings of EMNLP 2020",
    year=2020,
    pages=(991, 1000),
    url="https://www.aclweb.org/anthology/2020.findings-emnlp.88",
)
YELP = Reference(
    key="zhang2015character",
    authors=("Zhang, Xiang", "Zhao, Junbo", "LeCun, Yann"),
    title="Character-level Convolutional Networks for Text Classification",
    venue="Advances in Neural Information Processing Systems 28",
    year=2015,
    pages=(649, 657),
)

CITATION = Citation(PAPER, {"amazon": AMAZON, "imdb": IMDB, "limit": LIMIT, "yelp": YELP, "yelp-5k": YELP})
