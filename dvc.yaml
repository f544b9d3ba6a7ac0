# The whole pipeline. params.yaml lists the data sets, the steps and the runs; each `foreach` makes a stage for each.
stages:
  check:
    desc: Refuse bad settings before anything runs, and take a digest of each stage's code.
    cmd: python3 stages/check.py
    always_changed: true
    outs:
      - .headtohead/code: {cache: false}

  download:
    foreach: ${datasets}
    do:
      desc: Copy your own file as it is now, or fetch what is missing. What can't be had is tried again next time.
      cmd: python3 stages/download.py '${key}'
      always_changed: true
      deps:
        - .headtohead/code
      outs:
        - data/raw/${key}: {cache: false, persist: true}

  prepare:
    foreach: ${datasets}
    do:
      desc: Split into train, dev and test.
      cmd: python3 stages/prepare.py '${key}'
      deps:
        - stages/prepare.py
        - .headtohead/code/prepare.json
        - data/raw/${key}
      params:
        - datasets.${key}
      outs:
        - data/prepared/${key}

  encoders:
    desc: Fetch the encoders that the runs need, and record their revisions. For a parser, fetch its treebank.
    cmd: python3 stages/encoders.py
    always_changed: true
    deps:
      - .headtohead/code
    outs:
      - encoders/encoders.json: {cache: false, persist: true}

  plan:
    desc: Resolve each run's settings, data, encoder and code into a file. Say what won't run, and the disk needed.
    cmd: python3 stages/plan.py
    always_changed: true
    deps:
      - data/prepared
      - encoders/encoders.json
    outs:
      - .headtohead/plan: {cache: false}

  phrases:
    foreach: ${steps.phrases}
    do:
      desc: Mine stop phrases from the training split, and tag every split with them.
      cmd: python3 stages/phrases.py '${key}'
      deps:
        - stages/phrases.py
        - .headtohead/plan/phrases/${key}.json
        - ${item}
      outs:
        - data/phrases/${key}

  tokenizers:
    foreach: ${steps.tokenizers}
    do:
      desc: Train a SentencePiece vocabulary on the training split.
      cmd: python3 stages/vocabulary.py '${key}'
      deps:
        - stages/vocabulary.py
        - .headtohead/plan/tokenizers/${key}.json
        - ${item}
      outs:
        - data/tokenizers/${key}

  clauses:
    foreach: ${steps.clauses}
    do:
      desc: Give the passages silver labels of what each clause leaves out, and gather a treebank's and a corpus's.
      cmd: python3 stages/clauses.py '${key}'
      deps:
        - stages/clauses.py
        - .headtohead/plan/clauses/${key}.json
        - ${item}
      outs:
        - data/clauses/${key}

  parser:
    foreach: ${steps.parser}
    do:
      desc: Train the clause parser, once for each encoder and seed.
      cmd: python3 stages/parser.py '${key}'
      deps:
        - stages/parser.py
        - .headtohead/plan/parser/${key}.json
        - ${item}
      outs:
        - parsers/${key}

  tune:
    foreach: ${steps.tune}
    do:
      desc: Where a method has a list of learning rates, try each on one seed, and pick by dev score.
      cmd: python3 stages/tune.py '${key}'
      deps:
        - stages/tune.py
        - .headtohead/plan/tune/${key}.json
        - ${item}
      outs:
        - tuned/${key}

  train:
    foreach: ${runs}
    do:
      desc: Train, keep the epoch that is best on dev, and save its outputs on dev and test.
      cmd: python3 stages/train.py '${key}'
      deps:
        - stages/train.py
        - .headtohead/plan/${key}.json
        - ${item.needs}
      params:
        - methods.yaml:
            - methods.${item.method}.train
      outs:
        - trained/${key}

  thresholds:
    foreach: ${runs}
    do:
      desc: Search each label's threshold on dev, for the methods that do.
      cmd: python3 stages/thresholds.py '${key}'
      deps:
        - stages/thresholds.py
        - .headtohead/code/thresholds.json
        - data/prepared/${item.dataset}
        - trained/${key}
      params:
        - methods.yaml:
            - methods.${item.method}
      outs:
        - decisions/${key}.json

  evaluate:
    foreach: ${runs}
    do:
      desc: Score on test, and put weights and thresholds together as a model.
      cmd: python3 stages/evaluate.py '${key}'
      deps:
        - stages/evaluate.py
        - .headtohead/code/evaluate.json
        - data/prepared/${item.dataset}
        - trained/${key}
        - decisions/${key}.json
      outs:  # They persist, so that files of your own there stay.
        - results/${key}: {persist: true}
        - models/${key}: {persist: true}

  best:
    desc: For your own data, pick the best model on dev, and install it if the release gate lets it through.
    cmd: python3 stages/best.py
    deps:
      - stages/best.py
      - .headtohead/code
      - .headtohead/plan
      - results
    params:
      - params.yaml:
    outs:  # They persist, so that a run that fails leaves the last model in place.
      - models/best: {cache: false, persist: true}
      - reports/best.json: {cache: false, persist: true}

  report:
    desc: Write the verdicts, the tables and the page.
    cmd: python3 stages/report.py
    deps:
      - stages/report.py
      - .headtohead/code  # every stage's, since a change to any makes results stale
      - .headtohead/plan
      - data/prepared  # for what no result depends on, such as the columns to slice by
      - results
      - reports/best.json
    params:
      - params.yaml:
      - methods.yaml:
    outs:
      - reports/index.html: {cache: false}
      - reports/scores.csv: {cache: false}
      - reports/rounds.csv: {cache: false}
      - reports/verdicts.csv: {cache: false}
      - reports/review.csv: {cache: false, persist: true}  # It may hold your notes.
      - reports/tables: {cache: false, persist: true}
      - reports/paper: {cache: false, persist: true}
      - reports/studies: {cache: false, persist: true}
      - reports/plots: {cache: false, persist: true}
    metrics:
      - reports/metrics.json: {cache: false}

  track:
    desc: Mirror the results in MLflow, and print a summary. A run restored from DVC's cache is mirrored too.
    cmd: python3 stages/track.py
    always_changed: true
    deps:
      - reports/scores.csv

# For `dvc plots show` and `dvc plots diff`.
plots:
  - reports/plots/scores.json:
      {title: Mean test score, template: reports/plots/scores.vl.json, x: score, y: method}
  - reports/plots/dev.json:
      {title: Dev score, template: reports/plots/curves.vl.json, x: epoch, y: dev}
  - reports/plots/loss.json:
      {title: Training loss, template: reports/plots/curves.vl.json, x: epoch, y: loss}
