# Did the last commit of this repository make its agent slower to load?
#   harness compare inventories/revisions/lab.yaml --measure
#   harness bisect inventories/revisions/lab.yaml HEAD~20..HEAD
# For a project of your own, change repo, build, options and command.
machines:
  - {name: here, local: true}
benchmarks:
  - name: loading
    revisions:
      repo: .                     # any folder of the git repository
      list: [HEAD~1, HEAD]        # oldest first; tags, branches and worktree work too
    build: '{python} -m compileall -q agent'   # untimed, once for each revision
    options:
      module: [agent.runner, agent.service]
    command: '{python} -c "import {module}"'   # runs at the top of the revision's tree
    warmup: 1
repeats: 5
