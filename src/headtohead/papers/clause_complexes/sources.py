"""The paper's data set, and the treebank that stands in for its corpus, with their pinned addresses."""

from headtohead.data.corpus import DataSource
from headtohead.data.download import GITHUB, pinned

CMRC = pinned(
    "cmrc2018",
    f"{GITHUB}/ymcui/cmrc2018/c0eb1b6ba219847457e6af3180da722bbeb656af/squad-style-data",
    {
        "cmrc2018_train.json": "5497aa2f81908e31d6b0e27d99b1f90ab63a8f58fa92fffe5d17cf62eba0c212",
        "cmrc2018_dev.json": "e9ff74231f05c230c6fa88b84441ee334d97234cbb610991cd94b82db00c7f1f",
    },
)
GSDSIMP = pinned(
    "ud_chinese_gsdsimp",
    f"{GITHUB}/UniversalDependencies/UD_Chinese-GSDSimp/eb3aed31ebb170897405ee5cd1db83a1a0b11864",
    {
        "zh_gsdsimp-ud-dev.conllu": "342a2969df6d6d08bdc25dbc067c93c86ab3099bb054a9921ae7067cbc2c53ad",
        "zh_gsdsimp-ud-test.conllu": "573f59b799b499a920d2d5bdc0e3c1dbd7bcacf86bdece4334ecbd03e21b6150",
    },
)
TREEBANKS = {"ud-gsdsimp": {"train": GSDSIMP[0], "test": GSDSIMP[1]}}
"""The file that a parser learns from, and the one that it is scored on."""

SOURCES = {
    "sample-questions": DataSource(
        about="Made-up lives, with questions",
        task="qa",
        loader="headtohead.papers.clause_complexes.loaders:read_sample",
        documents="questions.jsonl",
        generator="headtohead.papers.clause_complexes.sample:write",
        words="headtohead.papers.clause_complexes.sample:alphabet",
    ),
    "cmrc2018": DataSource(
        about="CMRC2018 (Cui et al. 2019), with its dev file as the test split",
        task="qa",
        loader="headtohead.papers.clause_complexes.loaders:read",
        documents=CMRC[0].name,
        files=CMRC,
        has_test=True,
    ),
}
