name: Grade a notebook
description: Grades the checked-out notebook, confined, and shows the score and what to fix.

inputs:
  assignment:
    description: The assignment's folder, from `folder`.
    default: .
  folder:
    description: The folder that holds the notebook.
    default: .
  wheel:
    description: A pattern for the grader's wheel, which every release holds.
    default: grade-*.whl
  libraries:
    description: Packages to install as well, separated by spaces.
    default: ""
  python-version:
    description: 3.11 or later.
    default: "3.14"
  artifact:
    description: The name under which the YAML report is kept.
    default: grade-report

outputs:
  status:
    description: graded, unreadable or grader_error.
    value: ${{ steps.grade.outputs.status }}
  score:
    description: Empty if the grader failed.
    value: ${{ steps.grade.outputs.score }}
  max-score:
    description: What the public checks can give.
    value: ${{ steps.grade.outputs.max-score }}
  unseen-points:
    description: What the real grading adds to that.
    value: ${{ steps.grade.outputs.unseen-points }}
  result:
    description: The input of classroom-resources/autograding-grading-reporter.
    value: ${{ steps.grade.outputs.result }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}

    - id: cache
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/grade-venv
        key: grade ${{ runner.arch }} ${{ steps.python.outputs.python-path }} ${{ hashFiles(inputs.wheel) }} ${{ inputs.libraries }}

    # The checkout is the student's. So Python runs with -I, and pip runs in another folder.
    - name: Install the grader
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        WHEEL: ${{ inputs.wheel }}
        LIBRARIES: ${{ inputs.libraries }}
      run: |
        if ! wheel=$(compgen -G "$WHEEL" | sort -V | tail -n 1); then
          echo "::error::The grader's wheel ($WHEEL) is missing. Restore it from the template."
          exit 2
        fi
        wheel=$(realpath -- "$wheel")
        read -ra libraries <<< "$LIBRARIES"
        cd "$RUNNER_TEMP"
        python -I -m venv --clear --without-pip grade-venv
        # The wheel asks for neither, but a notebook may import them as in a full install.
        libraries+=(matplotlib scipy)
        python -I -m pip --python grade-venv/bin/python install --quiet "$wheel" "${libraries[@]}"

    # Saved now: the cache action's own last step is skipped whenever the notebook loses a point.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/grade-venv
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - id: grade
      name: Grade the notebook
      shell: bash
      working-directory: ${{ inputs.folder }}
      env:
        ASSIGNMENT: ${{ inputs.assignment }}
      run: |
        "$RUNNER_TEMP/grade-venv/bin/python" -I -m grader ci --for github -- "$ASSIGNMENT"

    # A full artifact store must not turn the mark of a right notebook red.
    - if: ${{ !cancelled() && steps.grade.outputs.report != '' }}
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.grade.outputs.report }}
        overwrite: true
