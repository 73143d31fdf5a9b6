name: astvec review
description: Tell what a change copies, which twins it forgets, and which helpers exist already.
inputs:
  path:
    description: The directory to review.
    default: "."
  since:
    description: Where the change starts. By default that is the base of the pull request or push.
    default: ""
  fail-on-new:
    description: Whether a blocking copy fails the step.
    default: "true"
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.15"
        update-environment: false  # the job's later steps keep their own Python
    - name: Install astvec
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # Without update-environment, a Linux build of Python may not find its shared library.
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv "$RUNNER_TEMP/astvec"
        scripts="$RUNNER_TEMP/astvec/bin"
        if [ "$RUNNER_OS" = Windows ]; then scripts="$RUNNER_TEMP/astvec/Scripts"; fi
        "$scripts/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Review the change
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        FOLDER: ${{ inputs.path }}
        SINCE: ${{ inputs.since }}
        FAIL: ${{ inputs.fail-on-new }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        scripts="$RUNNER_TEMP/astvec/bin"
        if [ "$RUNNER_OS" = Windows ]; then scripts="$RUNNER_TEMP/astvec/Scripts"; fi
        review=("$scripts/astvec" review --ci ${SINCE:+"--since=$SINCE"})
        "${review[@]}" --format markdown -- "$FOLDER" >> "$GITHUB_STEP_SUMMARY"
        if [ "$FAIL" != false ]; then review+=(--fail-on-new); fi
        "${review[@]}" --format github -- "$FOLDER"
