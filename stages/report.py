"""results/ → reports/"""

from _environment import stages

stages.report()
