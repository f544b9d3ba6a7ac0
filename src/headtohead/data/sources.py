"""The data sets that a workspace can name, with their pinned addresses."""

from dataclasses import dataclass
from urllib.parse import quote

from headtohead.data.download import RemoteFile


@dataclass(frozen=True)
class DataSource:
    about: str
    task: str
    layout: str
    """Which of the prepare stage's readers takes it."""
    documents: str
    """The file that the reader is given. Any others lie beside it."""
    files: tuple[RemoteFile, ...] = ()
    sample: bool = False
    """Made up by a generator of ours, and marked so wherever a score shows."""

    @property
    def has_test(self) -> bool:
        """Whether its makers set a test split aside."""
        return self.layout in ("paddlenlp", "imdb", "limit", "yelp", "yelp-5k", "amazon", "cmrc")


GITHUB = "https://raw.githubusercontent.com"
SENTENCES = f"{GITHUB}/HuiResearch/cail2019_track2/3bf263f662c54bdc48583a08930276736e1bf7f1/data"
CHALLENGE = f"{GITHUB}/china-ai-law-challenge/CAIL2019/010ebcedb4a1faf0ae25576254d134fa518e4830"
LABELS = f"{CHALLENGE}/{quote('要素识别')}/data"

SMALL, FULL = "data_small_selected.json", "train_selected.json"

CAIL_CHECKSUMS = {
    "labor": {
        SMALL: "sha256:a5a7b30b04ae373d32eb11cf1e0d6ff19561c67a49138d432d9c55934039d63d",
        FULL: "git:00d15cc3984258a0900648ad8e12754643a3b6a1",
        "tags.txt": "sha256:c2d6d081435e398eab0160032af0fed8694cc6e739102b29417bf42a0d252fe5",
        "selectedtags.txt": "sha256:b7442f265ad78d9d2dc6be9e9372bac902ac1b724cb5c7aeddb3aa461f08659d",
    },
    "divorce": {
        SMALL: "sha256:d1e5c81edaa46b767e6422c891984bb587b2908abb3111ba07c3e1fc6ccc8f1a",
        FULL: "git:b5075bb36a6a855ffa02131011dbb13daa11a5ae",
        "tags.txt": "sha256:bf47f00124d5ebf66e5e56a9ec1aae11d047e86d8df56505c47ebda730dadc87",
        "selectedtags.txt": "sha256:73a21d013641b0f7215d4e75c9b5bab5a8812080109181e88ed9c122ca2ea59d",
    },
    "loan": {
        SMALL: "sha256:5ec412b610914e71a1d2a1c937ffcde3fb7e4ed907e059d459a55da5235468ba",
        FULL: "git:4055d1a433d2f953fda91b7c33bc95e05fd2eaf0",
        "tags.txt": "sha256:d86da13c3d3bee907f438cb2792f90e9dcfe82f125ba7488f7a04353a84fc2f4",
        "selectedtags.txt": "sha256:94be5d34cf7eae693154876272512ce165e21a273c7b011c813082beeea294f0",
    },
}


def _cail(domain: str, documents: str, release: str) -> DataSource:
    addresses = {documents: SENTENCES, "tags.txt": LABELS, "selectedtags.txt": LABELS}
    files = tuple(
        RemoteFile(f"cail2019/{domain}/{name}", f"{base}/{domain}/{name}", CAIL_CHECKSUMS[domain][name])
        for name, base in addresses.items()
    )
    return DataSource(f"CAIL2019 case factors, {domain}, {release}", "multilabel", "cail", documents, files)


def _files(folder: str, base: str, checksums: dict[str, str]) -> tuple[RemoteFile, ...]:
    return tuple(
        RemoteFile(f"{folder}/{name}", f"{base}/{name}", f"sha256:{checksum}")
        for name, checksum in checksums.items()
    )


PADDLENLP = _files(
    "cail2019_divorce_paddlenlp",
    f"{GITHUB}/rexzhengzhihong/PaddleNLP-develop/31e0abf9ffbde910bd9de89348f8b3d2c942aadc"
    "/applications/text_classification/multi_label/data",
    {
        "train.txt": "99aea5d041903c80d2578a63629214ad84ed5e36045e585fdca762225107ab1c",
        "dev.txt": "400c0148280cf625afff1e2e1fffe8d6b7cc6b7208055bd5ad6f04ed6a8b0b8c",
        "label.txt": "a375052a82a077c26fd25334c9a5154a0ed3ef166889e9df5301475e9e7d0468",
    },
)
LIMIT = _files(
    "limit",
    f"{GITHUB}/ilmgut/limit_dataset/0707d3989cd8848f0f11527c77dcf168fefd2b23/data",
    {
        "train.json": "2d4c1ffe768526c9ad2d9f04da4b29c590901705968c6d775b5e64881870520d",
        "test.json": "be0ce77065ee641673f3a6ecc3b94b98f5b60f7516c17f9afb4af2e46c7a7db6",
    },
)
IMDB = _files(
    "imdb",
    "https://ai.stanford.edu/~amaas/data/sentiment",
    {
        # The publisher's archive, or its labelled reviews packed again.
        "aclImdb_v1.tar.gz": "c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe"
        " or sha256:647addbc92d15369d14a2a45032a35f4501ae4598a6b93c0800e3a7b696d1b1b"
    },
)
YELP = _files(
    "yelp",
    "https://s3.amazonaws.com/fast-ai-nlp",
    {"yelp_review_full_csv.tgz": "56006b0a17a370f1e366504b1f2c3e3754e4a3dda17d3e718a885c552869a559"},
)
YELP_5K = _files(
    "yelp_5k",
    f"{GITHUB}/cmnfriend/O-LoRA/07117e1fc4a5f5ad9308a815a42cee8f46502dc8/CL_Benchmark/SC/yelp",
    {"train.json": "d1e7088dd79a418341a1aab21c177167d6b0f1a1c628ed1c66de15f439575de6"},
)
CMRC = _files(
    "cmrc2018",
    f"{GITHUB}/ymcui/cmrc2018/c0eb1b6ba219847457e6af3180da722bbeb656af/squad-style-data",
    {
        "cmrc2018_train.json": "5497aa2f81908e31d6b0e27d99b1f90ab63a8f58fa92fffe5d17cf62eba0c212",
        "cmrc2018_dev.json": "e9ff74231f05c230c6fa88b84441ee334d97234cbb610991cd94b82db00c7f1f",
    },
)
GSDSIMP = _files(
    "ud_chinese_gsdsimp",
    f"{GITHUB}/UniversalDependencies/UD_Chinese-GSDSimp/eb3aed31ebb170897405ee5cd1db83a1a0b11864",
    {
        "zh_gsdsimp-ud-dev.conllu": "342a2969df6d6d08bdc25dbc067c93c86ab3099bb054a9921ae7067cbc2c53ad",
        "zh_gsdsimp-ud-test.conllu": "573f59b799b499a920d2d5bdc0e3c1dbd7bcacf86bdece4334ecbd03e21b6150",
    },
)
TREEBANKS = {"ud-gsdsimp": {"train": GSDSIMP[0], "test": GSDSIMP[1]}}
"""The file that a parser learns from, and the one that it is scored on."""
AMAZON = tuple(RemoteFile(f"amazon/dataset_en_{split}.json") for split in ("train", "test"))


def _documents(about: str, layout: str, files: tuple[RemoteFile, ...]) -> DataSource:
    return DataSource(about, "classify", layout, files[0].name, files)


SOURCES = {
    "sample-cases": DataSource(
        "Made-up sentences about loans", "multilabel", "cail", "documents.json", sample=True
    ),
    **{f"cail2019-small/{domain}": _cail(domain, SMALL, "the small release") for domain in CAIL_CHECKSUMS},
    **{f"cail2019/{domain}": _cail(domain, FULL, "the full release") for domain in CAIL_CHECKSUMS},
    "paddlenlp/divorce": DataSource(
        "CAIL2019 case factors, divorce, PaddleNLP's split", "multilabel", "paddlenlp", "train.txt", PADDLENLP
    ),
    "sample-reviews": DataSource("Made-up film reviews", "classify", "sample", "reviews.jsonl", sample=True),
    "imdb": _documents("IMDb reviews (Maas et al. 2011)", "imdb", IMDB),
    "limit": _documents("LiMiT: sentences with or without literal motion", "limit", LIMIT),
    "yelp": _documents("Yelp Review Full (Zhang et al. 2015), sampled to IMDb's size", "yelp", YELP),
    "yelp-5k": _documents("5,000 rows of Yelp Review Full (Zhang et al. 2015)", "yelp-5k", YELP_5K),
    "amazon": _documents("English reviews of the Multilingual Amazon Reviews Corpus", "amazon", AMAZON),
    "sample-questions": DataSource(
        "Made-up lives, with questions", "qa", "records", "questions.jsonl", sample=True
    ),
    "cmrc2018": DataSource(
        "CMRC2018 (Cui et al. 2019), with its dev file as the test split", "qa", "cmrc", CMRC[0].name, CMRC
    ),
}
