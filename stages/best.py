"""results/, models/RUN/ → models/best/, reports/best.json"""

from _environment import stages

stages.best()
