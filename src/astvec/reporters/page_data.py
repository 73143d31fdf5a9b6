"""The data of the HTML report: the JSON report, with what only its scripts need."""

from collections import Counter
from collections.abc import Iterator

from xxhash import xxh3_64_hexdigest

from astvec.clones.report import CloneReport, Json, ReportGroup
from astvec.plagiarism.report import PlagiarismReport
from astvec.reporters.text import format_member_tags

_MEMBER_ID_LENGTH = 8  # in hexadecimal digits; it must be unique only within a group
_SLIDER_STEP_COUNT = 100  # as in `assets/plagiarism-page.js`


def build_clone_data(report: CloneReport, headline: str) -> Json:
    """Return the data of the project page."""
    data: Json = {**report.as_json(), "headline": headline, "minor_group_paths": []}
    listed_groups = []
    for group, group_json in zip(report.groups, data["groups"], strict=True):
        if report.lists_minor or not group.is_minor:
            _annotate_members(group, group_json["members"])
            listed_groups.append(group_json)
        else:
            paths = {member.location.path for member in group.members}
            data["minor_group_paths"].append(sorted(paths))
    _add_group_ids(listed_groups)
    return data | {"groups": listed_groups}


def build_plagiarism_data(report: PlagiarismReport) -> Json:
    """Return the data of the class page. It has no headline, whose counts would be fixed."""
    data = report.as_json()
    data["groups"] += [pair.as_json() for pair in report.pairs_below_threshold]
    return {
        **data,
        "min_complete_score": report.min_complete_score,
        "clusterings": list(_serialize_clusterings(report)),
    }


def _annotate_members(group: ReportGroup, members_json: list[Json]) -> None:
    """Add to each of `members_json` its id, and the tags that the text report shows."""
    counts: Counter[tuple[str, str]] = Counter()  # distinguishes overloads and blocks
    for member, member_json in zip(group.members, members_json, strict=True):
        key = member.location.path, member.location.name
        counts[key] += 1
        member_json["id"] = _hash_id(*key, str(counts[key]))
        member_json["tags"] = format_member_tags(group, member)


def _add_group_ids(groups: list[Json]) -> None:
    """Add to each group an id for links, which depends on neither its rank nor line numbers."""
    fingerprint_counts = Counter(group["members"][0]["fingerprint"] for group in groups)
    for group in groups:
        members = group["members"]
        group["id"] = members[0]["fingerprint"]
        if fingerprint_counts[group["id"]] > 1:
            group["id"] += f"-{_hash_id(group['kind'], *(member['id'] for member in members))}"


def _hash_id(*parts: str) -> str:
    return xxh3_64_hexdigest("\0".join(parts).encode(errors="replace"))[:_MEMBER_ID_LENGTH]


def _serialize_clusterings(report: PlagiarismReport) -> Iterator[Json]:
    """Yield the clusters at each slider position at which they change, the lowest first."""
    indices = report.submission_indices
    steps = (step / _SLIDER_STEP_COUNT for step in range(_SLIDER_STEP_COUNT + 1))
    previous_clusters = None
    for threshold in sorted({report.threshold, *steps}):
        clusters = [
            {"members": [indices[path] for path in members], "widespread": is_widespread}
            for members, _, is_widespread in report.find_clusters(threshold)
        ]
        if clusters != previous_clusters:
            yield {"threshold": threshold, "clusters": clusters}
        previous_clusters = clusters
