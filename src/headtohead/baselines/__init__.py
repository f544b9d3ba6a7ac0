"""Linear, frozen and fine-tuned models, blends, and the models that a user already has."""
