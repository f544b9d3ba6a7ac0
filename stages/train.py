""".headtohead/plan/RUN.json, data/prepared/DATASET/ → trained/RUN/"""

import sys

from _environment import stages

stages.train(run=sys.argv[1])
