"""data/clauses/STEP/, an encoder → parsers/STEP/"""

import sys

from _environment import stages

stages.parser(step=sys.argv[1])
