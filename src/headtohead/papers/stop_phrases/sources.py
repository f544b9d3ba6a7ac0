"""The paper's data sets, with their pinned addresses."""

from headtohead.data.corpus import DataSource
from headtohead.data.download import GITHUB, RemoteFile, pinned

LIMIT = pinned(
    "limit",
    f"{GITHUB}/ilmgut/limit_dataset/0707d3989cd8848f0f11527c77dcf168fefd2b23/data",
    {
        "train.json": "2d4c1ffe768526c9ad2d9f04da4b29c590901705968c6d775b5e64881870520d",
        "test.json": "be0ce77065ee641673f3a6ecc3b94b98f5b60f7516c17f9afb4af2e46c7a7db6",
    },
)
IMDB = pinned(
    "imdb",
    "https://ai.stanford.edu/~amaas/data/sentiment",
    {
        # The publisher's archive, or its labelled reviews packed again.
        "aclImdb_v1.tar.gz": "c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe"
        " or sha256:647addbc92d15369d14a2a45032a35f4501ae4598a6b93c0800e3a7b696d1b1b"
    },
)
YELP = pinned(
    "yelp",
    "https://s3.amazonaws.com/fast-ai-nlp",
    {"yelp_review_full_csv.tgz": "56006b0a17a370f1e366504b1f2c3e3754e4a3dda17d3e718a885c552869a559"},
)
YELP_5K = pinned(
    "yelp_5k",
    f"{GITHUB}/cmnfriend/O-LoRA/07117e1fc4a5f5ad9308a815a42cee8f46502dc8/CL_Benchmark/SC/yelp",
    {"train.json": "d1e7088dd79a418341a1aab21c177167d6b0f1a1c628ed1c66de15f439575de6"},
)
AMAZON = tuple(RemoteFile(f"amazon/dataset_en_{split}.json") for split in ("train", "test"))


def _documents(about: str, loader: str, files: tuple[RemoteFile, ...]) -> DataSource:
    return DataSource(about, "classify", loader, files[0].name, files, has_test=True)


SOURCES = {
    "sample-reviews": DataSource(
        about="Made-up film reviews",
        task="classify",
        loader="headtohead.papers.stop_phrases.loaders:read_sample",
        documents="reviews.jsonl",
        generator="headtohead.papers.stop_phrases.sample:write",
        words="headtohead.papers.stop_phrases.sample:words",
    ),
    "imdb": _documents(
        "IMDb reviews (Maas et al. 2011)", "headtohead.papers.stop_phrases.loaders:read_imdb", IMDB
    ),
    "limit": _documents(
        "LiMiT: sentences with or without literal motion",
        "headtohead.papers.stop_phrases.loaders:read_limit",
        LIMIT,
    ),
    "yelp": _documents(
        "Yelp Review Full (Zhang et al. 2015), sampled to IMDb's size",
        "headtohead.papers.stop_phrases.loaders:read_yelp",
        YELP,
    ),
    "yelp-5k": _documents(
        "5,000 rows of Yelp Review Full (Zhang et al. 2015)",
        "headtohead.papers.stop_phrases.loaders:read_yelp_5k",
        YELP_5K,
    ),
    "amazon": _documents(
        "English reviews of the Multilingual Amazon Reviews Corpus",
        "headtohead.papers.stop_phrases.loaders:read_amazon",
        AMAZON,
    ),
}
