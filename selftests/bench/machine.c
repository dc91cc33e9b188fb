// SPDX-License-Identifier: GPL-2.0
/* What the benchmark ran on. */
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "system/emulator.h"
#include "bench.h"
#include "util.h"

#ifdef __x86_64__
static void identify_cpu(struct machine *machine, bool *guest)
{
	snprintf(machine->cpu, sizeof(machine->cpu), "%s",
		 proc_field("/proc/cpuinfo", "model name"));
	snprintf(machine->microcode, sizeof(machine->microcode), "%s",
		 proc_field("/proc/cpuinfo", "microcode"));
	*guest = cpu_flag("hypervisor");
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

	machine->emulated = emulated();
	identify_cpu(machine, &guest);
	machine->platform = machine->emulated ? "emulator" : guest ? "virtual machine" : "hardware";
	uname(&name);
	snprintf(machine->kernel, sizeof(machine->kernel), "%s", name.release);
}
