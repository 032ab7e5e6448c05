import os
import pwd
import tempfile
import unittest

from agent.settings import read_settings

OTHER = next(user for user in pwd.getpwall() if user.pw_uid)
SESSION = "0::/user.slice/user-{}.slice/session-4.scope"
MAIN = "etc/systemd/logind.conf"
KILLS = "KillUserProcesses=yes\n"


def warns(files, group=None):
    files = dict(files, **{"proc/self/cgroup": group or SESSION.format(OTHER.pw_uid)})
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            os.makedirs(os.path.dirname(os.path.join(root, name)), exist_ok=True)
            with open(os.path.join(root, name), "w") as file:
                file.write(text)
        return "logout" in read_settings(root + "/")


class Logout(unittest.TestCase):
    def test_lingering_saves_no_process_of_a_login(self):
        self.assertTrue(warns({MAIN: KILLS, "var/lib/systemd/linger/" + OTHER.pw_name: ""}))

    def test_a_process_outside_a_login_is_safe(self):
        self.assertFalse(warns({MAIN: KILLS}, "0::/system.slice/slurmd.service"))

    def test_the_lists_of_users_come_first(self):
        self.assertFalse(warns({MAIN: KILLS + "KillExcludeUsers=x " + OTHER.pw_name}))
        self.assertFalse(warns({MAIN: KILLS}, SESSION.format(0)))
        self.assertTrue(warns({MAIN: KILLS + "KillExcludeUsers=\n"}, SESSION.format(0)))
        self.assertFalse(warns({MAIN: KILLS + "KillOnlyUsers=x"}))
        self.assertTrue(warns({MAIN: "KillOnlyUsers=" + OTHER.pw_name}))

    def test_a_distributions_file_counts_until_the_site_replaces_it(self):
        files = {"usr/lib/systemd/logind.conf.d/a.conf": KILLS}
        self.assertTrue(warns(files))
        self.assertFalse(warns(dict(files, **{MAIN + ".d/a.conf": ""})))
