"""Our training loop timed beside the Transformers Trainer."""
