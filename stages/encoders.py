"""The Hugging Face hub or a folder → encoders/"""

from _environment import stages

stages.encoders()
