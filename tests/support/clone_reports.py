"""Compact views of a JSON clone report, for assertions."""


def summarize_groups(report):
    """Return each group's kind with the `path:name` of its members, in the report's order."""
    return [
        (group["kind"], [f"{member['path']}:{member['name']}" for member in group["members"]])
        for group in report["groups"]
    ]


def summarize_locations(report):
    """Return each group's kind with the `path:start-end name` of its members, sorted."""
    template = "{path}:{start_line}-{end_line} {name}"
    return sorted(
        (group["kind"], [template.format_map(member) for member in group["members"]])
        for group in report["groups"]
    )
