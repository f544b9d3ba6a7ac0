# The small CAIL2019 release and the first four layers of each encoder: hours on a CPU.
format: 1

sizes: |
  encoders:
    layers: 4  # the first four; null for all

  training:
    case-factors:
      max_length: 256
      batch_size: 16
      epochs: 3
      learning_rate: 1.0e-4
      head_learning_rate: 1.0e-3
      warmup: 0.1
      precision: auto

  hardware:
    device: auto
    processes: 1

  keep_weights: first  # the first seed of each method, or all

  # Verdicts beyond each method against its baseline and against linear, as {baseline: A, candidate: B}.
  comparisons: []

datasets:
  labor: {source: cail2019-small/labor, split_by: document, split_seed: 0}
  divorce: {source: cail2019-small/divorce, split_by: document, split_seed: 0}
  loan: {source: cail2019-small/loan, split_by: document, split_seed: 0}

grids:
  - {study: case-factors, datasets: [labor, divorce, loan], methods: [linear, bert-thre, bert-lstm], seeds: 3}
