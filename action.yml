name: mcp-skew diff
description: Compare an MCP SDK or server with the base of its pull request, and fail on what would break a peer.

inputs:
  cmd:
    description: A command that starts your server on stdio, run in each tree. Without it, each tree is an SDK checkout.
  setup:
    description: A Bash script that is run in each tree first, to install or build.
  path:
    description: The folder of the workspace that holds the SDK or server. Other paths are relative to it.
    default: .
  base:
    description: The commit, branch or tag to compare with. By default, the base of the pull request.
  fail-on:
    description: The mildest grade of change that fails, which is breaking, compatible or cosmetic; or never.
    default: breaking
  baseline:
    description: A TOML file of accepted findings and changes.
  args:
    description: More arguments for mcp-skew diff, quoted as for a shell. Nothing in them is expanded.

outputs:
  status:
    description: 0 if the gate passed, 1 if it failed, and 2 if it could not test.
    value: ${{ steps.gate.outputs.status }}
  markdown:
    description: The path of the Markdown report. Like the other paths, it is empty if none was written.
    value: ${{ steps.gate.outputs.markdown }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.gate.outputs.sarif }}
  json:
    description: The path of the JSON report.
    value: ${{ steps.gate.outputs.json }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.gate.outputs.junit }}
  html:
    description: The path of the HTML report.
    value: ${{ steps.gate.outputs.html }}

runs:
  using: composite
  steps:
    # The job's own Python stays first on PATH, as the server under test may need it.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false
    - id: install
      name: Install mcp-skew
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home="$(mktemp -d "$RUNNER_TEMP/mcp-skew-XXXXXX")"
        "$PYTHON" -m venv "$home/venv"
        "$home/venv/bin/pip" install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
        mkdir "$home/bin"
        ln -s "$home/venv/bin/mcp-skew" "$home/bin/"
        echo "home=$home" >> "$GITHUB_OUTPUT"
    - id: gate
      name: Compare with the base
      shell: bash
      env:
        SKEW_HOME: ${{ steps.install.outputs.home }}
        SKEW_CMD: ${{ inputs.cmd }}
        SKEW_SETUP: ${{ inputs.setup }}
        SKEW_PATH: ${{ inputs.path }}
        SKEW_BASE: ${{ inputs.base }}
        SKEW_FAIL_ON: ${{ inputs.fail-on }}
        SKEW_BASELINE: ${{ inputs.baseline }}
        SKEW_ARGS: ${{ inputs.args }}
        SKEW_EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        SKEW_EVENT_HEAD: ${{ github.event.pull_request.head.sha }}
      run: |
        export PATH="$SKEW_HOME/bin:$PATH"
        exec "$SKEW_HOME/venv/bin/python" "$GITHUB_ACTION_PATH/scripts/github_action.py"
