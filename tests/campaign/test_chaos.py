from evaluation.chaos import Chaos
from tests.support.programs import require


def test_a_short_campaign_survives_random_faults(lab):
    require("sshd")
    chaos = Chaos(lab, trials=240, machines=3, seed=1, trial_s=0.25)
    chaos.run(faults=9)
    assert chaos.delivered.keys() == {"controller", "agent", "connection"}
    assert not any(chaos.audit().values())

    agent = lab.executions()[0].split()[0]
    with lab.log.open("a") as log:
        log.write(f"{agent} 1 1\n{agent} 2 1\n")
    assert chaos.audit()["finished trials that ran again"], "the audit must be able to fail"
