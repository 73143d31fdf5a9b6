- id: astvec-review
  name: astvec review
  description: Fail if what is staged adds a copy, and tell of forgotten twins and existing helpers.
  entry: astvec review --staged --fail-on-new
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  verbose: true  # or the findings that do not block would never be seen
- id: astvec-clones
  name: astvec clones
  description: Fail on staged duplicated code that the baseline does not accept.
  entry: astvec clones --staged --fail-on-new
  args: [".", --baseline, astvec-baseline.json]
  language: python
  pass_filenames: false
  always_run: true
