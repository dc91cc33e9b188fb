# SPDX-License-Identifier: GPL-2.0
"""The exit paths, disassembled as they are after boot-time patching."""
import re

from support import Case
from lab.vm import runner, scenarios


class Code:
    def __init__(self, listing):
        rows = re.findall(r"^ *([0-9a-f]+):\t(.*)", listing, re.M)
        self.text = [" ".join(text.split()) for _, text in rows]
        self.index = {int(address, 16): i for i, (address, _)
                      in enumerate(rows)}

    def find(self, pattern):
        return [i for i, text in enumerate(self.text)
                if re.match(pattern, text)]

    def paths(self, at, until, seen=()):
        """Every way from an instruction to one that matches, without loops."""
        text = self.text[at]
        if at in seen or text in ("ud2", "int3"):
            return []
        if seen and re.match(until, text):
            return [[text]]
        jump = re.match(r"(j\w+) 0x(\w+)", text)
        nexts = [self.index[int(jump[2], 16)]] if jump else []
        nexts += [at + 1] * (not jump or jump[1] != "jmp")
        return [[text, *rest] for to in nexts
                for rest in self.paths(to, until, (*seen, at))]


class EntryCode(Case):
    def code(self, kernel):
        text = runner.capture(scenarios.Scenario("entry-code", kernel=kernel),
                              "pti_entry_text_tool")
        (self.tmp / "text").write_bytes(bytes.fromhex(text))
        return Code(self.run_("objdump", "-D", "-b", "binary", "-mi386:x86-64",
                              "--no-show-raw-insn", self.tmp / "text"))

    def test_cr3_then_invlpg_then_lfence_then_verw(self):
        code = self.code("patched")
        loops = code.find("invlpg")
        # Three forms in each of SYSRET, IRET, espfix and the compat SYSRET.
        self.assertEqual(len(loops), 3 * 4)
        for loop in loops:
            paths = code.paths(loop, "iret|sysret")
            self.assertTrue(paths)
            for path in paths:
                names = [text.split()[0] for text in path]
                self.assertRegex(" ".join(names[:5]),
                                 "invlpg (add|sub) test jne lfence")
                self.assertIn("verw", names[5:])
                self.assertNotIn("call", names)

        ways = [path for at in code.find(r"bt %r\w+,%gs")
                for path in code.paths(at, "invlpg|iret|sysret")
                if path[-1].startswith("invlpg")]
        self.assertGreaterEqual(len(ways), len(loops))
        for path in ways:
            self.assertRegex("\n".join(path), r"mov %r\w+,%cr3")

    def test_an_exit_with_nothing_pending_is_no_longer(self):
        def lengths(code):
            # From the test of the flush mask to the CR3 write.
            return [sorted(len(path) for path in code.paths(at, "mov .*,%cr3")
                           if "$0x1000," in path[-2])
                    for at in code.find(r"bt %r\w+,%gs")]
        stock, ours = map(lengths, map(self.code, ("stock", "patched")))
        self.assertEqual(len(stock), 4)
        self.assertEqual(len(ours), 4)
        for (idle, full), after in zip(stock, ours):
            # A full flush first looks for a range.
            self.assertEqual(after, [idle, full + 4])
