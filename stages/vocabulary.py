"""data/prepared/DATASET/ → data/tokenizers/STEP/"""

import sys

from _environment import stages

stages.tokenizers(step=sys.argv[1])
