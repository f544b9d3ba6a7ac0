"""Settings, data, encoders and code → .headtohead/plan/RUN.json"""

from _environment import stages

stages.plan()
