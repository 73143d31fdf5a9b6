"""The renderers for CI services, the GitHub action, and the workflows in the manual."""

import re
import subprocess

import pytest

from astvec.reporters import ci
from tests.support.billing import EXPORT, NOTICES, TOTAL
from tests.support.files import ROOT, write_files
from tests.support.programs import require_programs
from tests.support.repositories import commit


@pytest.mark.parametrize("command", [["review"], ["clones", "."]])
def test_sarif_has_the_fields_that_github_requires(cli, changed_repository, command):
    (run,) = cli(*command, "--format", "sarif").json["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    hashes = {result["partialFingerprints"].pop("astvec/v1") for result in run["results"]}
    assert len(hashes) == len(run["results"]) > 1
    for result in run["results"]:
        rule = rules[result["ruleId"]]
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
        assert result["message"]["text"]
        assert not result["partialFingerprints"]  # `upload-sarif` computes the line hash
        assert result["level"] in ("error", "warning", "note")
        (location,) = result["locations"]
        assert location["physicalLocation"]["artifactLocation"]["uri"].startswith("src/")
        assert location["physicalLocation"]["region"]["startLine"] >= 1


def test_sarif_result_covers_the_first_line_and_links_related_locations(cli, example_project):
    (run,) = cli("clones", "src", "--format", "sarif").json["runs"]
    rule_ids = {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert {result["ruleId"] for result in run["results"]} <= rule_ids
    result = next(item for item in run["results"] if "invoice_total" in item["message"]["text"])
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "src/billing/invoices.py"},
        "region": {"startLine": 4, "endLine": 4},
    }
    assert "[src/billing/quotes.py:4](1), [src/\\[a\\](b) " in result["message"]["text"]
    related_uri = result["relatedLocations"][1]["physicalLocation"]["artifactLocation"]["uri"]
    assert related_uri.startswith("src/%5Ba%5D%28b%29%20")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("__init__.py", "__init__.py"),
        ("@app/a&b~`!.py", "@app/a&b~`!.py"),
        ("[id]/{0}.py", r"\[id\]/{{0}}.py"),
    ],
)
def test_sarif_link_text_escapes_only_what_the_grammar_names(cli, tmp_path, path, expected):
    write_files(tmp_path, {path: TOTAL, "b.py": TOTAL})
    (run,) = cli("clones", ".", "--no-semantic", "--format", "sarif").json["runs"]
    messages = [result["message"]["text"] for result in run["results"]]
    assert any(message.endswith(f" at [{expected}:1](1)") for message in messages)


def test_sarif_and_annotations_name_skipped_files(cli, tmp_path):
    commit(tmp_path, {"a.py": TOTAL})
    write_files(tmp_path, {"b.ipynb": "{"})
    (run,) = cli("review", "--format", "sarif").json["runs"]
    (notification,) = run["invocations"][0]["toolExecutionNotifications"]
    assert notification["message"]["text"].startswith("skipped b.ipynb: ")
    assert "::notice title=astvec::skipped b.ipynb: " in cli("review", "--format", "github").out


def test_github_log_says_when_annotations_exceed_the_limit(cli, tmp_path, monkeypatch):
    commit(tmp_path, {"a.py": TOTAL})
    write_files(tmp_path, {"b.py": TOTAL})
    assert "this log has all" not in cli("review", "--format", "github").out
    monkeypatch.setattr(ci, "MAX_ANNOTATION_COUNT", 0)
    assert "this log has all" in cli("review", "--format", "github").out


def test_sarif_is_truncated_with_a_warning(cli, changed_repository, monkeypatch):
    monkeypatch.setattr(ci, "MAX_SARIF_RESULT_COUNT", 3)
    result = cli("clones", ".", "--format", "sarif")
    assert len(result.json["runs"][0]["results"]) == 3
    assert "first 3 of 4" in result.err


@pytest.mark.parametrize("command", [["review"], ["clones", "."]])
def test_gitlab_issues_have_the_required_fields(cli, changed_repository, command):
    issues = cli(*command, "--format", "gitlab").json
    assert len({issue["fingerprint"] for issue in issues}) == len(issues) > 1
    for issue in issues:
        assert issue["description"] and issue["check_name"] and issue["location"]["lines"]["begin"]
        assert issue["severity"] in ("info", "minor", "major")
        assert issue["location"]["path"].startswith("src/")


def test_fingerprints_are_unique_and_stable_when_lines_shift(cli, example_project, tmp_path):
    before = cli("clones", "./src", "--format", "gitlab", "--all-groups").json
    path = tmp_path / "src/billing/quotes.py"
    path.write_text("\n\n" + path.read_text())
    after = cli("clones", "./src", "--format", "gitlab", "--all-groups").json
    assert before != after
    assert len({issue["fingerprint"] for issue in before + after}) == len(before) == 9
    assert all(issue["location"]["path"].startswith("src/") for issue in after)


def test_fingerprint_is_stable_when_a_function_with_the_same_name_is_inserted(cli, tmp_path):
    def get_fingerprints_by_line(code):
        write_files(
            tmp_path, {"a.py": code, "b.py": EXPORT + "x = 1\n" + NOTICES + "y()\n" + TOTAL}
        )
        return {
            issue["location"]["lines"]["begin"]: issue["fingerprint"]
            for issue in cli("clones", ".", "--format", "gitlab").json
            if issue["location"]["path"] == "a.py"
        }

    before = get_fingerprints_by_line(TOTAL)
    after = get_fingerprints_by_line(EXPORT.replace("export_invoices", "invoice_total") + TOTAL)
    assert before[1] == after[17] != after[1]


def test_baseline_limits_diagnostics_to_new_members(cli, tmp_path):
    write_files(tmp_path, {"a.py": TOTAL + NOTICES, "b.py": TOTAL + NOTICES})
    cli("clones", ".", "--baseline", "b.json", "--update-baseline")
    write_files(tmp_path, {"c.py": TOTAL})
    (run,) = cli("clones", ".", "--baseline", "b.json", "--format", "sarif").json["runs"]
    assert [result["baselineState"] for result in run["results"]] == ["new"]
    (issue,) = cli("clones", ".", "--baseline", "b.json", "--format", "gitlab").json
    assert issue["location"]["path"] == "c.py"


def test_github_annotations_cover_changed_lines_and_escape_paths(cli, changed_repository):
    copy, diverged, _ = cli("review", "--format", "github").out.splitlines()
    assert copy.startswith(
        "::error file=src/[a](b)%2C @you`%250A.py,line=1,endLine=12,title=astvec copy::"
    )
    assert diverged.startswith("::warning file=src/b.py,line=5,endLine=5,")
    assert diverged.endswith("overdue_notices (src/a.py:13) was not")


def test_documented_workflows_pass_actionlint(cli, tmp_path):
    (actionlint,) = require_programs("actionlint")
    manual = (ROOT / "docs/review.md").read_text()
    workflows = re.findall(r"```yaml\n# (\.github/\S+)\n(.*?)```", manual, re.DOTALL)
    assert len(workflows) == 2
    # For a local action, actionlint also checks its metadata and the inputs passed to it.
    files = {path: text.replace("OWNER/astvec@main", "./") for path, text in workflows}
    commit(tmp_path, files | {"action.yml": (ROOT / "action.yml").read_text()})
    process = subprocess.run([actionlint], capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
