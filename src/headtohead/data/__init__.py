"""Sources, file readers, splits and the sample generator."""
