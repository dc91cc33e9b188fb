# SPDX-License-Identifier: GPL-2.0
"""scripts/setup, with stand-ins for the package tools."""
from support import Case


class Setup(Case):
    def machine(self, uid, lacks):
        self.fake("id", f"echo {uid}")
        self.fake("sudo", 'echo "as root:"; "$@"')
        self.fake("apt-get", 'echo "apt-get $*"')
        return self.fake("dpkg-query", f'[ "$3" = {lacks} ] || echo installed')

    def test_installs_only_what_is_missing(self):
        for says in ("installing flex\n", "recommends install flex\n"):
            self.run_("scripts/setup", "build", says=says,
                      env=self.machine(0, "flex"))

    def test_a_user_goes_through_sudo(self):
        self.run_("scripts/setup", "build", says="as root:\napt-get",
                  env=self.machine(1000, "bc"))

    def test_does_nothing_when_all_is_there(self):
        self.assertEqual(self.run_("sh", "-c", "scripts/setup build test 2>&1",
                                   env=self.machine(1000, "nothing")), "")

    def test_an_unknown_architecture(self):
        self.make("run", "ARCH=riscv", status=2, says="unknown architecture")
