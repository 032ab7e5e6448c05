"""Runs a plan: `python AGENT_FOLDER PLAN_FOLDER WORKER`."""

import sys

from agent.runner import main

if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
