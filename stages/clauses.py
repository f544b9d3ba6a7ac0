"""data/prepared/DATASET/, a treebank, a corpus → data/clauses/STEP/"""

import sys

from _environment import stages

stages.clauses(step=sys.argv[1])
