"""What a user already has, in the same table: a file of answers, or a scikit-learn estimator."""
