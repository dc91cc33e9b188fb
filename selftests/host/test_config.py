# SPDX-License-Identifier: GPL-2.0
"""make config, on a whole tree."""
from support import Case, source, versions
from lab import places

BASE = ("CONFIG_X86=y\nCONFIG_64BIT=y\nCONFIG_SMP=y\nCONFIG_IA32_EMULATION=y\n"
        "CONFIG_LOCALVERSION=\"-mine\"\n")


class Config(Case):
    # Beside the stock tree, so that hard links can stand in for a copy.
    parent = places.cache()

    def test_a_users_tree(self):
        tree = self.tmp / "linux"
        self.run_("cp", "-al", source.stock(), tree)
        config = self.tmp / "out/.config"
        make = ("config", f"KDIR={tree}", f"O={config.parent}")
        self.make(*make, status=2, says="configure the kernel first")
        config.parent.mkdir()
        config.write_text("# nothing\n")
        self.make(*make, status=2, says="not a full x86 or arm64")
        config.write_text(BASE)
        self.make(*make, status=2, says="run `make apply` first")

        self.make("apply", f"KDIR={tree}", "FEATURES=ibpb pti ht-protect")
        mine = (BASE + "# a comment\n# CONFIG_MITIGATION_PAGE_TABLE_ISOLATION"
                " is not set\n").replace("\n", "\r\n").encode()
        config.write_bytes(mine)
        self.assertEqual(self.make(*make, status=2).splitlines(), [
            "CONFIG_SPEC_IBPB_MODE: set",
            "CONFIG_PTI_DEFER_FLUSH: DID NOT STICK: needs "
            "CONFIG_MITIGATION_PAGE_TABLE_ISOLATION on (it is n)",
            "CONFIG_X86_SIGRETURN_SKIP_XSAVES: not set: the sigreturn patches "
            "are not applied",
            "CONFIG_SCHED_CORE_HT_PROTECT: DID NOT STICK: needs "
            "CONFIG_SCHED_CORE on (it is n)",
            "CONFIG_MITIGATE_SPECTRE_BSE: not set: bse is for arm64"])
        self.assertIn('CONFIG_LOCALVERSION="-mine"\n', config.read_text())
        self.assertEqual(config.with_name(".config.old").read_bytes(), mine)

        config.write_text(BASE + "CONFIG_SCHED_CORE=y\n")
        self.make(*make, says="CONFIG_SCHED_CORE_HT_PROTECT: set")

        # That can run a mutex's owner whatever its cookie.
        if versions.chosen() != "6.12":
            config.write_text(BASE + "CONFIG_SCHED_CORE=y\nCONFIG_EXPERT=y\n"
                              "CONFIG_SCHED_PROXY_EXEC=y\n")
            self.make(*make, status=2, says="CONFIG_SCHED_CORE_HT_PROTECT: "
                      "DID NOT STICK: needs CONFIG_SCHED_PROXY_EXEC off")
