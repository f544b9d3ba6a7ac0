"""A public address or HEADTOHEAD_MIRROR → data/raw/DATASET/"""

import sys

from _environment import stages

stages.download(dataset=sys.argv[1])
