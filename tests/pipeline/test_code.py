from headtohead.pipeline.code import modules_behind


def test_imports_are_followed_through_packages_and_stop_at_plumbing():
    behind = modules_behind("pipeline.report")
    assert {"verdicts", "verdicts.noise", "report.studies.case_factors"} <= behind
    assert not any(module.startswith(("settings", "training")) for module in behind)


def test_a_trainer_depends_on_its_own_model_and_not_on_how_it_decides():
    neural, linear = modules_behind("multilabel.neural"), modules_behind("multilabel.linear")
    assert {"multilabel.lstm_decoder", "encoders.attention", "training.stepper"} <= neural - linear
    assert not {"multilabel.thresholds", "multilabel.decision"} & (neural | linear)
