"""Take the outstanding runs to a machine with no network and no DVC, and bring their results back."""
