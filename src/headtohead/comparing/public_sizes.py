"""How long runs on the papers' data will take, said before any of it is downloaded."""

from collections.abc import Iterable
from dataclasses import replace

from headtohead.comparing import speed
from headtohead.comparing.estimate import Forecaster, Texts, in_words
from headtohead.data.folds import DEV_PARTS
from headtohead.experiment.settings.params import Dataset
from headtohead.experiment.workspace import Workspace

SENTENCES, REVIEWS = [20, 38, 60, 105], [45, 95, 170, 380]
"""Tokens in a text: the mean of each quarter, the shortest texts first."""
SIZES = {
    "cail2019-small/labor": Texts(SENTENCES, 3_266, 2_416, 0),
    "cail2019-small/divorce": Texts(SENTENCES, 7_132, 4_553, 0),
    "cail2019-small/loan": Texts(SENTENCES, 3_161, 1_963, 0),
    "cail2019/labor": Texts(SENTENCES, 19_038, 12_692, 0),
    "cail2019/divorce": Texts(SENTENCES, 22_152, 14_768, 0),
    "cail2019/loan": Texts(SENTENCES, 13_615, 9_076, 0),
    "paddlenlp/divorce": Texts(SENTENCES, 12_940, 3_048, 0),
    "imdb": Texts([130, 195, 290, 660], 22_500, 27_500, 0),
    "limit": Texts([11, 17, 25, 47], 21_204, 3_355, 0),
    "yelp": Texts(REVIEWS, 22_500, 27_500, 0),
    "yelp-5k": Texts(REVIEWS, 3_600, 1_400, 0),
    "amazon": Texts([15, 28, 45, 90], 22_500, 7_500, 0),
    "cmrc2018": Texts([304, 375, 496, 737], 9_128, 4_233, 2_156),
}


def forecast(workspace: Workspace, names: Iterable[str]) -> str:
    """Return a sentence on these runs' time, or nothing if none of them is on a whole public data set."""
    experiment = workspace.experiment
    runs = [experiment.params.runs[name] for name in names]
    seconds, counted = 0.0, 0
    for name, entry in experiment.params.datasets.items():
        methods = [run.method for run in runs if run.dataset == name]
        if methods and isinstance(entry, Dataset) and entry.source in SIZES and not entry.max_documents:
            texts = SIZES[entry.source]
            if entry.folds:
                rows = texts.train + texts.held_out
                train = round(rows * (1 - 1 / entry.folds) * (1 - 1 / DEV_PARTS))
                texts = replace(texts, train=train, held_out=rows - train)
            seconds += Forecaster(workspace, experiment, texts).forecast(methods).seconds
            counted += len(methods)
    if not counted:
        return ""
    which = "them" if counted == len(runs) else f"{counted} of them"
    return f"Expect {in_words(seconds)} for {which} here ({speed.measure().description})."
