"""Case factors: labelling the sentences of court decisions. `paper.py` lists the parts."""
