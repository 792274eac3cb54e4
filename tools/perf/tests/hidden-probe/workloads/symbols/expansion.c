// SPDX-License-Identifier: GPL-2.0
/* Functions whose C++ names expand exponentially. Each is called 10 times. */

/* p<int, int>, and then 36 times p<T, T> of the type T before it. */
#define LEVELS                                                         \
	"1pIiiE"                                                       \
	"S_IS0_S0_ES_IS1_S1_ES_IS2_S2_ES_IS3_S3_ES_IS4_S4_ES_IS5_S5_E" \
	"S_IS6_S6_ES_IS7_S7_ES_IS8_S8_ES_IS9_S9_ES_ISA_SA_ES_ISB_SB_E" \
	"S_ISC_SC_ES_ISD_SD_ES_ISE_SE_ES_ISF_SF_ES_ISG_SG_ES_ISH_SH_E" \
	"S_ISI_SI_ES_ISJ_SJ_ES_ISK_SK_ES_ISL_SL_ES_ISM_SM_ES_ISN_SN_E" \
	"S_ISO_SO_ES_ISP_SP_ES_ISQ_SQ_ES_ISR_SR_ES_ISS_SS_ES_IST_ST_E" \
	"S_ISU_SU_ES_ISV_SV_ES_ISW_SW_ES_ISX_SX_ES_ISY_SY_ES_ISZ_SZ_E"

[[gnu::noipa]] void long_output(void) __asm__("_Z11long_output" LEVELS);
/* The demangler searches the whole pattern for a parameter pack before it prints anything. */
[[gnu::noipa]] void long_search(void) __asm__("_Z11long_searchDpFv" LEVELS "E");
[[gnu::noipa]] void short_overload(void) __asm__("_Z11long_outputi");

static volatile int sink;

void long_output(void)
{
	sink += 1;
}

void long_search(void)
{
	sink += 2;
}

void short_overload(void)
{
	sink += 3;
}

int main(void)
{
	for (int i = 0; i < 10; i++) {
		long_output();
		long_search();
		short_overload();
	}
	return 0;
}
