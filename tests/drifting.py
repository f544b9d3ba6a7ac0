"""Made-up tickets whose subjects change as the months go by."""

import random
from datetime import date, timedelta

HEADER = ("body", "topic", "sent")
TOPICS = ("billing", "login", "shipping", "returns")
DAYS_A_MONTH = 30
SUBJECTS = 12
"""A topic has so many subjects at any time."""


def subject(topic, number):
    """Return a made-up word, which shares no telling letters with its topic's other subjects."""
    return "".join(random.Random(f"{topic} {number}").choices("abcdefghijklmnopqrstuvwxyz", k=7))


def drifting(count, months, seed=0, pace=1.5):
    """Return rows that are spread evenly over `months`, a start and an end, and are in no order.

    Each month, `pace` of a topic's subjects give way to new ones. A tenth of the labels are drawn at random.
    """
    draw, rows = random.Random(f"{seed} {months}"), []
    for _ in range(count):
        month, topic = draw.uniform(*months), draw.choice(TOPICS)
        word = subject(topic, int(pace * month + draw.uniform(0, SUBJECTS)))
        label = draw.choice(TOPICS) if draw.random() < 0.1 else topic
        sent = date(2024, 1, 1) + timedelta(int(month * DAYS_A_MONTH))
        rows.append([f"Help with {word} in case {draw.randrange(10**7)}", label, str(sent)])
    return rows
