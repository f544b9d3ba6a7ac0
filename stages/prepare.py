"""data/raw/DATASET/ → data/prepared/DATASET/"""

import sys

from _environment import stages

stages.prepare(dataset=sys.argv[1])
