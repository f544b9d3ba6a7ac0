"""Does this NLP method beat its baseline, and how sure can I be?

The public Python surface is `headtohead.stages` and `headtohead.flows`, which a workspace's scripts call.
Every other module is internal.
"""

__version__ = "0.1.0"
