"""A generated data set of five classes, small enough to train on in a test."""

import random

CORES = {
    "adding": "for v in data:\n        out = out + v",
    "sorting": "out = sorted(data, key=len)",
    "counting": "while data:\n        out += 1\n        data.pop()",
    "printing": "if not data:\n        print('nothing to show')",
    "opening": "with open(data) as handle:\n        out = handle.read()",
}
NOISE = ["pass", "assert data", "data = list(data)", "log.debug(data)", "tmp = {}", "check(out)"]


def make_toy_program(label, seed):
    """Return a function with the statement of class `label` among random noise statements."""
    generator = random.Random(f"{label}{seed}")
    lines = [f"out = {seed}", *generator.sample(NOISE, 2), CORES[label], generator.choice(NOISE)]
    return "def work(data):\n" + "".join(f"    {line}\n" for line in [*lines, "return out"])


def make_multilabel_examples(seeds):
    """Return programs with the statements of zero to three classes, and the list of each."""
    sources, labels = [], []
    for seed in seeds:
        generator = random.Random(seed)
        names = [name for name in ("adding", "opening", "sorting") if generator.random() < 0.4]
        lines = [f"out = {seed}", generator.choice(NOISE), *map(CORES.get, names), "return out"]
        sources.append("def work(data):\n" + "".join(f"    {line}\n" for line in lines))
        labels.append(names)
    return sources, labels


def make_toy_rows(rows_per_class=20):
    return [
        {
            "id": f"{label}-{n}",
            "code": make_toy_program(label, n),
            "label": label,
            "language": "python",
        }
        for label in CORES
        for n in range(rows_per_class)
    ]
