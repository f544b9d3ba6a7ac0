"""The `linear` method: TF-IDF with a linear SVM per label, tuned on dev."""
