"""jieba's segmenter of Chinese words and its part-of-speech tagger, each loaded once and quietly."""

import warnings
from functools import cache
from typing import Any


@cache
def segmenter() -> Any:
    # jieba predates Python 3.12, which warns of its regular expressions. setuptools warns of it too.
    with warnings.catch_warnings(action="ignore"):
        import jieba

    # We fill the dictionary ourselves, or jieba would log, and trust a cache in the shared temporary folder.
    loaded = jieba.Tokenizer()
    with loaded.get_dict_file() as dictionary:
        loaded.FREQ, loaded.total = loaded.gen_pfdict(dictionary)
    loaded.initialized = True
    return loaded


@cache
def tagger() -> Any:
    with warnings.catch_warnings(action="ignore"):
        import jieba.posseg

    return jieba.posseg.POSTokenizer(segmenter())
