from tests.support.chaos import Chaos
from tests.support.programs import require


def test_a_short_campaign_survives_random_faults(lab):
    require("sshd")
    chaos = Chaos(lab, trials=256, machines=2, seed=1, trial_s=0.1)
    chaos.run(faults=10)
    assert chaos.delivered.keys() == {"controller", "agent", "connection", "wipe", "journal"}
    assert not any(chaos.audit().values())

    agent = lab.executions()[-1].split()[0]
    chaos.orphaned_agents.clear()
    with lab.log.open("a") as log:
        log.write(f"{agent} 1 1\n{agent} 2 1\n")
    assert chaos.audit()["finished trials that ran again"], "the audit must be able to fail"
