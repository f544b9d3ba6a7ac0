"""the train and dev splits → tuned/STEP/"""

import sys

from _environment import stages

stages.tune(step=sys.argv[1])
