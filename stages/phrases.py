"""data/prepared/DATASET/, an encoder's tokenizer → data/phrases/STEP/"""

import sys

from _environment import stages

stages.phrases(step=sys.argv[1])
