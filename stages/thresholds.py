"""trained/RUN/, the dev split → decisions/RUN.json"""

import sys

from _environment import stages

stages.thresholds(run=sys.argv[1])
