// SPDX-License-Identifier: GPL-2.0
/* The status against what a program finds when it tries an ia32 signal. */
#include "frames.h"
#include "kselftest_harness.h"
#include "util.h"

TEST(active_only_where_it_saves_an_xsaves)
{
	bool supervisor = has_supervisor_xstate(), ia32 = prepare_signals();
	const char *status = slurp("/sys/module/sigreturn/parameters/status");
	char state[16];
	int fields = sscanf(status, "%15[^:]", state);

	ASSERT_EQ(1, fields)
		TH_LOG("sigreturn is absent from this kernel");
	TH_LOG("status: %s", status);

	EXPECT_STREQ(!supervisor ? "not-affected" : ia32 ? "active" : "off", state);
}

TEST_HARNESS_MAIN
