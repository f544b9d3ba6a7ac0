"""results/ → MLflow, and a summary on standard output"""

from _environment import stages

stages.track()
