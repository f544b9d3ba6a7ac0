"""params.yaml, methods.yaml → .headtohead/code/"""

from _environment import stages

stages.check()
