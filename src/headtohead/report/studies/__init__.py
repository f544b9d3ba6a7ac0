"""A module for each paper: its tables, its figures and what it published."""
