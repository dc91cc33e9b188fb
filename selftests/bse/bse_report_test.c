// SPDX-License-Identifier: GPL-2.0
/* The prctl, /proc and the module must all tell the spectre_v2 file's story. */
#include <sys/prctl.h>

#include "calls.h"
#include "kselftest_harness.h"
#include "util.h"

#define STATUS "/sys/module/spectre_bse/parameters/status"

static const char *proc_status(void)
{
	return proc_field("/proc/self/status", "SpeculationBSE");
}

FIXTURE(bse) {
	char file[128], status[320];
	int state;
};

FIXTURE_TEARDOWN(bse) {}

FIXTURE_SETUP(bse)
{
	snprintf(self->file, sizeof(self->file), "%s", slurp(VULNERABILITIES "spectre_v2"));
	snprintf(self->status, sizeof(self->status), "%s", slurp(STATUS));
	self->state = spec_get(PR_SPEC_BSE);
	ASSERT_LE(0, self->state)
		TH_LOG("Spectre-BSE is absent from this kernel");
}

TEST_F(bse, report)
{
	printf("# spectre_v2: %s\n# status: %s\n", self->file, self->status);
	fflush(stdout);

	/* The BPF JIT obeys this flag, even in kernels whose vectors do not. */
	EXPECT_FALSE(boot_flag("nospectre_bhb") && !strncmp(self->status, "active: ", 8))
		TH_LOG("active in spite of nospectre_bhb");

	/* MOVES is set if the hypervisor lists cores that need different mitigations. */
	EXPECT_EQ(!!getenv("MOVES"), !!strstr(self->status, "may move"))
		TH_LOG("wrong about the hypervisor's other cores");

	/* Collectors go by the prefix, and by there being one plain line. */
	EXPECT_TRUE(!strncmp(self->file, "Mitigation: ", 12) ||
		    !strncmp(self->file, "Vulnerable", 10) || !strcmp(self->file, "Not affected"));
	for (const char *c = self->file; *c; c++)
		EXPECT_TRUE(*c >= ' ' && *c <= '~');

	if (getenv("MOVES")) {
		/* Stock code may call it "Not affected", by the safest core on the list. */
		EXPECT_EQ(NULL, strstr(self->file, ", BSE"));
		EXPECT_EQ(PR_SPEC_ENABLE, self->state);
		EXPECT_STREQ("vulnerable", proc_status());
	} else if (strstr(self->file, ", BSE")) {
		EXPECT_EQ(PR_SPEC_DISABLE, self->state);
		EXPECT_STREQ("globally mitigated", proc_status());
	} else if (strstr(self->file, "not BSE") && (self->state & PR_SPEC_PRCTL)) {
		EXPECT_TRUE(boot_flag("spectre_bse=prctl"));
		EXPECT_EQ(PR_SPEC_PRCTL | PR_SPEC_ENABLE, self->state);
		EXPECT_STREQ("unmarked", proc_status());
	} else if (strstr(self->status, "it is not known")) {
		EXPECT_EQ(NULL, strstr(self->file, "BSE"));
		EXPECT_EQ(PR_SPEC_ENABLE, self->state);
		EXPECT_STREQ("vulnerable", proc_status());
	} else if (strstr(self->file, "BSE") || (self->state && !strncmp(self->file, "Vul", 3))) {
		EXPECT_EQ(PR_SPEC_ENABLE, self->state);
		EXPECT_STREQ("vulnerable", proc_status());
	} else {
		EXPECT_EQ(PR_SPEC_NOT_AFFECTED, self->state);
		EXPECT_STREQ("not affected", proc_status());
	}
}

TEST_F(bse, set_succeeds_only_where_it_helps)
{
	bool helps = self->state & (PR_SPEC_PRCTL | PR_SPEC_DISABLE);

	EXPECT_EQ(helps, !strncmp(self->status, "active: ", 8));
	EXPECT_EQ(-ERANGE, spec_set(PR_SPEC_BSE, PR_SPEC_ENABLE));
	EXPECT_EQ(-ERANGE, spec_set(PR_SPEC_BSE, PR_SPEC_DISABLE));
	EXPECT_EQ(-ERANGE, spec_set(PR_SPEC_BSE, PR_SPEC_FORCE_DISABLE | 1UL << 32));
	EXPECT_TRUE(prctl(PR_SET_SPECULATION_CTRL, PR_SPEC_BSE, PR_SPEC_FORCE_DISABLE, 1L, 0L) &&
		    errno == EINVAL);
	EXPECT_EQ(self->state, spec_get(PR_SPEC_BSE));

	EXPECT_EQ(helps ? 0 : -ENXIO, spec_set(PR_SPEC_BSE, PR_SPEC_FORCE_DISABLE));
	if (self->state & PR_SPEC_PRCTL) {
		EXPECT_EQ(PR_SPEC_PRCTL | PR_SPEC_FORCE_DISABLE, spec_get(PR_SPEC_BSE));
		EXPECT_STREQ("marked", proc_status());
	} else {
		EXPECT_EQ(self->state, spec_get(PR_SPEC_BSE));
	}
}

TEST_F(bse, module)
{
	char line[320];
	int length;

	if (!*tuned("bse/state"))
		SKIP(return, "needs spectune.ko");
	length = snprintf(line, sizeof(line), "%s: ", tuned("bse/state"));
	snprintf(line + length, sizeof(line) - length, "%s", tuned("bse/reason"));
	EXPECT_STREQ(self->status, line);
	EXPECT_STREQ("absent", tuned("ibpb/state"));
}

TEST_HARNESS_MAIN
