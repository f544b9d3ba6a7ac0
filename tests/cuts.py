"""Cuts for abstaining, for a model folder that was never trained."""

import headtohead
from headtohead.files import write_json
from headtohead.inference.abstaining import confidence_of, familiarity_of


def with_cuts(folder, items):
    """Give a model cuts by which, at 90, it abstains on the least sure and the least familiar items."""
    given = list(headtohead.load(folder).predict(items))
    sure = sorted(map(confidence_of, given))
    curve = {"points": [[(sure[0] + sure[1]) / 2, 1000, 950], [0, 2000, 1200]]}
    if "scores" in given[0]:
        usual = [0.7, 0.1, 0.1, 0.1]
        familiar = sorted(familiarity_of(one, usual) for one in given)
        curve["unfamiliar"] = {"usual_scores": usual, "cut": (familiar[2] + familiar[3]) / 2}
    write_json(folder / "curve.json", curve)
    return folder
