"""The paper's data sets, with their pinned addresses."""

from urllib.parse import quote

from headtohead.data.corpus import DataSource
from headtohead.data.download import GITHUB, RemoteFile, pinned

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


PADDLENLP = pinned(
    "cail2019_divorce_paddlenlp",
    f"{GITHUB}/rexzhengzhihong/PaddleNLP-develop/31e0abf9ffbde910bd9de89348f8b3d2c942aadc"
    "/applications/text_classification/multi_label/data",
    {
        "train.txt": "99aea5d041903c80d2578a63629214ad84ed5e36045e585fdca762225107ab1c",
        "dev.txt": "400c0148280cf625afff1e2e1fffe8d6b7cc6b7208055bd5ad6f04ed6a8b0b8c",
        "label.txt": "a375052a82a077c26fd25334c9a5154a0ed3ef166889e9df5301475e9e7d0468",
    },
)


def _cail(domain: str, documents: str, release: str) -> DataSource:
    addresses = {documents: SENTENCES, "tags.txt": LABELS, "selectedtags.txt": LABELS}
    files = tuple(
        RemoteFile(f"cail2019/{domain}/{name}", f"{base}/{domain}/{name}", CAIL_CHECKSUMS[domain][name])
        for name, base in addresses.items()
    )
    return DataSource(
        about=f"CAIL2019 case factors, {domain}, {release}",
        task="multilabel",
        loader="headtohead.papers.case_factors.loaders:read",
        documents=documents,
        files=files,
    )


SOURCES = {
    "sample-cases": DataSource(
        about="Made-up sentences about loans",
        task="multilabel",
        loader="headtohead.papers.case_factors.loaders:read",
        documents="documents.json",
        generator="headtohead.papers.case_factors.sample:write",
        words="headtohead.papers.case_factors.sample:alphabet",
    ),
    **{f"cail2019-small/{domain}": _cail(domain, SMALL, "the small release") for domain in CAIL_CHECKSUMS},
    **{f"cail2019/{domain}": _cail(domain, FULL, "the full release") for domain in CAIL_CHECKSUMS},
    "paddlenlp/divorce": DataSource(
        about="CAIL2019 case factors, divorce, PaddleNLP's split",
        task="multilabel",
        loader="headtohead.papers.case_factors.loaders:read_paddlenlp",
        documents="train.txt",
        files=PADDLENLP,
        has_test=True,
    ),
}
