"""Reading comprehension with clause complexes."""
