/* SPDX-License-Identifier: GPL-2.0 */
#include "textflag.h"

TEXT ·callMultiply(SB), NOSPLIT, $24-24
	MOVQ left+0(FP), CX
	MOVQ CX, 0(SP)
	MOVQ right+8(FP), CX
	MOVQ CX, 8(SP)
	CALL ·multiply(SB)
	MOVQ 16(SP), CX
	MOVQ CX, ret+16(FP)
	RET
