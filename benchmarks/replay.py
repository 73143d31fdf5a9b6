"""Replay real commits through `astvec review` and jscpd, each against its parent.

    python -m benchmarks.replay REPOSITORIES WORK [--split validation] [--commits 30] [--no-jscpd]
    python -m benchmarks.precision score WORK

A sample of the findings is written to WORK for blind labeling, as `benchmarks.precision` describes.
The copies that both tools report are shuffled into one sheet.
"""

import random
from collections import Counter, defaultdict
from pathlib import Path
from subprocess import CalledProcessError

import astvec
from benchmarks.support.checkouts import SPLITS, iterate_checkouts, list_recent_commits
from benchmarks.support.cli import Arguments, create_parser, print_table, resolve_path
from benchmarks.support.commands import run_git
from benchmarks.support.jscpd import run_jscpd
from benchmarks.support.labeling import Item, Sheet, Span, format_snippets, write_sheets

QUESTIONS = {
    "copy": "For each item: a commit added the first piece, and the second stands elsewhere. Would "
    "a careful reviewer act on that, and ask for the code to be shared?",
    "diverged": "For each item: a commit made this edit to the first piece, and left the second. "
    "Would a careful reviewer ask whether the second needs the same edit?",
    "exists": "For each item: a commit added the first function. Would a careful reviewer ask "
    "whether the second, which was there already, could do the job?",
}
# Per category and finding type, so that no single commit dominates the sample.
MAX_ITEMS_PER_COMMIT = 3


def collect_astvec_findings() -> list[tuple[str, Item]]:
    """Return the type and the item of each of astvec's findings on HEAD."""
    findings = []
    for finding in astvec.review(since="HEAD~")["findings"]:
        spans = Span.from_json(finding["place"]), Span.from_json(finding["others"][0])
        lines = [format_snippets(spans, Path())]
        for edit in finding.get("edits", ()):
            lines += [f"edit: - {line.strip()}" for line in edit["removed"]["lines"]]
            lines += [f"edit: + {line.strip()}" for line in edit["added"]["lines"]]
        is_minor = finding["type"] == "copy" and not finding["blocking"]
        item = Item("minor" if is_minor else "astvec", "\n".join(lines))
        findings.append((finding["type"], item))
    return findings


def collect_jscpd_findings() -> list[tuple[str, Item]]:
    """Return jscpd's new clones in source files on HEAD, each with its changed side first."""
    changed_names = run_git("diff", "--name-only", "HEAD~").splitlines()
    changed_paths = {Path(name).resolve() for name in changed_names}
    findings = []
    for pair in run_jscpd(Path(), "--similarity", "--baseline-from-ref", "HEAD~"):
        if pair.is_new and pair.is_source_code:
            spans = sorted(pair.spans, key=lambda span: Path(span.path) not in changed_paths)
            findings.append(("copy", Item("jscpd", format_snippets(spans, Path()))))
    return findings


def main(arguments: Arguments = None) -> None:
    """Run the benchmark."""
    parser = create_parser(__doc__)
    parser.add_argument("repositories", type=resolve_path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="test")
    parser.add_argument("--commits", type=int, default=30, help="commits per project")
    parser.add_argument("--no-jscpd", action="store_true")
    options = parser.parse_args(arguments)
    rng = random.Random(0)
    commit_count = 0
    finding_counts: Counter[tuple[str, str]] = Counter()  # by category and finding type
    flagged_commit_counts: Counter[tuple[str, str]] = Counter()
    sampled_items: dict[str, list[Item]] = defaultdict(list)  # by finding type
    for project, _ in iterate_checkouts(options.split, options.repositories):
        for commit in list_recent_commits([project.language], options.commits):
            try:
                run_git("checkout", "--force", commit)
                findings = collect_astvec_findings()
            except CalledProcessError, astvec.AstvecError:
                print(f"skipped {project.name} {commit}: the clone lacks some of its files")
                continue
            if not options.no_jscpd:
                findings += collect_jscpd_findings()
            commit_count += 1
            groups = defaultdict(list)
            for finding_type, item in findings:
                groups[item.category, finding_type].append(item)
            for (category, finding_type), items in groups.items():
                finding_counts[category, finding_type] += len(items)
                flagged_commit_counts[category, finding_type] += 1
                sample_size = min(MAX_ITEMS_PER_COMMIT, len(items))
                sampled_items[finding_type] += rng.sample(items, sample_size)

    rows = [
        [
            " ".join(key),
            f"{flagged_commit_counts[key] / commit_count:.1%}",
            f"{finding_count / commit_count:.2f}",
        ]
        for key, finding_count in sorted(finding_counts.items())
    ]
    print_table([[f"{commit_count} commits", "Commits flagged", "Findings per commit"], *rows])
    sheets = {name: Sheet(QUESTIONS[name], items) for name, items in sampled_items.items()}
    write_sheets(options.work, sheets)


if __name__ == "__main__":
    main()
