# The full CAIL2019 release, with the paper's encoders and settings: for GPUs.
format: 1

sizes: |
  encoders:
    layers: null  # all

  training:
    case-factors:
      max_length: 512
      batch_size: 16
      epochs: 3
      learning_rate: 4.0e-5
      head_learning_rate: 4.0e-5
      warmup: 0.1
      precision: auto

  hardware:
    device: auto
    processes: 1

  keep_weights: first  # the first seed of each method, or all

  # Verdicts beyond each method against its baseline and against linear, as {baseline: A, candidate: B}.
  comparisons: []

datasets:
  labor: {source: cail2019/labor, split_by: document, split_seed: 0}
  divorce: {source: cail2019/divorce, split_by: document, split_seed: 0}
  loan: {source: cail2019/loan, split_by: document, split_seed: 0}

grids:
  - {study: case-factors, datasets: [labor, divorce, loan], methods: [linear, bert-thre, bert-lstm], seeds: 5}
