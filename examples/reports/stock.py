from datetime import date


def write_stock_report(warehouse, directory):
    table = []
    for shelf in warehouse.shelves():
        while shelf.has_pending_moves():
            shelf.apply(shelf.next_move())
        table.extend((shelf.code, sku, count) for sku, count in shelf.contents.items())
    if not table:
        raise ValueError(f"{warehouse.name} has no stock on record")
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{date.today():%Y-%m-%d}.csv"
    if path.exists():
        path.rename(path.with_suffix(".bak"))
    content = "\n".join(";".join(map(str, entry)) for entry in table)
    path.write_text(content, encoding="utf-8")
    path.chmod(0o640)
    warehouse.last_report = path
    return path


def closest_spelling_cost(typed, known):
    previous = list(range(len(known) + 1))
    for i, left in enumerate(typed, 1):
        current = [i]
        for j, right in enumerate(known, 1):
            cost = 0 if left == right else 1
            current.append(min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + cost))
        previous = current
    return previous[-1]
