"""A made-up table of news, on which each view alone tells the class."""

import csv
import random

TOPICS = {
    "Sport": "goal match team coach league striker final season referee stadium",
    "Money": "shares bank profit market trade bonds merger prices budget investor",
    "NA": "rain storm cloud frost wind forecast thunder drought flood sunshine",
}
FILLER = "today report people week news local update story major early"
HEADER = ["id", "title", "body", "label"]
VIEWS = ["--view1", "title", "--view2", "body"]


def news(n_rows, seed=0):
    """Return rows of `HEADER`, sorted by class."""
    rng = random.Random(seed)

    def text(topic, length):
        return " ".join(rng.sample(TOPICS[topic].split(), length) + rng.sample(FILLER.split(), 2))

    topics = sorted(rng.choices(list(TOPICS), k=n_rows))
    return [[f"{n:04}", text(topic, 2), text(topic, 4), topic] for n, topic in enumerate(topics)]


def topic_of(text):
    """Return the class that a person would give to the first telling word in `text`."""
    return next(name for word in text.split() for name in TOPICS if word in TOPICS[name].split())


def write_csv(path, rows, header=HEADER, **style):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **style).writerows([header, *rows])
    return path


def read_csv(path, **style):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, **style))
