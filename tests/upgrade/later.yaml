# One of each kind of model that came after the first release. Each runs on a data set of first/ that suits its kind.
linear-calibrated:
  train: {model: linear, c: [0.1, 1], characters: true, calibrated: true}
frozen:
  train: {model: frozen, encoder: sample, c: [0.1, 1], words: true}
finetuned:
  train: {model: finetuned, encoder: sample, c: [0.1, 1], training: tiny}
answers:
  train: {model: answers, path: tickets.csv, column: topic}
estimator:
  train: {model: estimator, estimator: "sklearn.naive_bayes:MultinomialNB"}
linear-tuned:
  train: {model: linear, characters: true, calibrated: true, class_weights: [none, balanced]}
  decide: {rule: tuned}
