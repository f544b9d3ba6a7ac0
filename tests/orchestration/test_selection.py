import pytest

from headtohead.errors import UserError
from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.settings.experiment import Experiment
from headtohead.orchestration.repository import Repository
from headtohead.orchestration.selection import Filters, chosen_runs, chosen_stages


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("selection")
    init(folder, "sample", Request())
    return Repository(folder).graph, Experiment.read(folder)


def trained(sample, **filters):
    chosen = chosen_stages(*sample, Filters(**filters))
    assert chosen >= {"check", "plan", "report", "track"}
    return {name.removeprefix("train@sample-") for name in chosen if name.startswith("train@")}


def test_filters_narrow_each_other(sample):
    assert chosen_stages(*sample, Filters()) == sample[0].keys()
    assert trained(sample, methods="bert-thre, linear", datasets="sample-cases", seeds=2) == {
        "cases-linear-s1",
        "cases-bert-thre-s1",
        "cases-bert-thre-s2",
    }
    assert trained(sample, study="stop-phrases", methods="linear") == {"reviews-linear-s1"}


def test_a_run_brings_the_steps_that_it_needs(sample):
    chosen = chosen_stages(*sample, Filters(methods="cnn-thre"))
    assert {name for name in chosen if sample[0][name].planned} == {
        "tune@cnn-thre-on-sample-cases",
        "train@sample-cases-cnn-thre-s1",
    }


def test_seeds_are_rounded_up_to_a_round_of_folds(folded, tmp_path):
    chosen = chosen_runs(Experiment.read(folded(tmp_path)), Filters(methods="linear", seeds=1))
    assert chosen == {"sample-cases-linear-s1", "sample-cases-linear-s2"}


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"methods": "bert-ther"}, "Did you mean 'bert-thre'"),
        ({"study": "case-factor"}, "Did you mean 'case-factors'"),
        ({"datasets": "sample-reviews", "methods": "bert-thre"}, "No run"),
    ],
)
def test_a_filter_that_leaves_nothing_is_a_mistake(sample, filters, message):
    with pytest.raises(UserError, match=message):
        chosen_stages(*sample, Filters(**filters))
