// SPDX-License-Identifier: GPL-2.0
/* What the benchmark ran on. */
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "bench.h"
#include "util.h"

#ifdef __x86_64__
#include <cpuid.h>

static void identify_cpu(struct machine *machine, bool *guest)
{
	unsigned int leaf, vendor[4] = {};

	snprintf(machine->cpu, sizeof(machine->cpu), "%s",
		 proc_field("/proc/cpuinfo", "model name"));
	snprintf(machine->microcode, sizeof(machine->microcode), "%s",
		 proc_field("/proc/cpuinfo", "microcode"));
	*guest = cpu_flag("hypervisor");
	if (*guest) {
		__cpuid(0x40000000, leaf, vendor[0], vendor[1], vendor[2]);
		machine->emulated |= !strcmp((char *)vendor, "TCGTCGTCGTCG");
	} else {
		machine->emulated |= !strncmp(machine->cpu, "QEMU", 4);
	}
}
#else
static void identify_cpu(struct machine *machine, bool *guest)
{
	snprintf(machine->cpu, sizeof(machine->cpu), "MIDR %s",
		 slurp("/sys/devices/system/cpu/cpu%d/regs/identification/midr_el1", last_cpu(0)));
	*guest = !strcmp(slurp("/proc/device-tree/compatible"), "linux,dummy-virt") ||
		 !strcmp(slurp("/sys/class/dmi/id/sys_vendor"), "QEMU");
}
#endif

void identify(struct machine *machine)
{
	struct utsname name;
	bool guest;

	/* Not every emulator can be told from inside, so the runner says so. */
	machine->emulated = boot_flag("spectune_emulated=1");
	identify_cpu(machine, &guest);
	machine->platform = machine->emulated ? "emulator" : guest ? "virtual machine" : "hardware";
	uname(&name);
	snprintf(machine->kernel, sizeof(machine->kernel), "%s", name.release);
}
