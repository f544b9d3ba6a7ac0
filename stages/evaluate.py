"""trained/RUN/, decisions/RUN.json, the test split → results/RUN/, models/RUN/"""

import sys

from _environment import stages

stages.evaluate(run=sys.argv[1])
