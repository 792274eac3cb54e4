// SPDX-License-Identifier: GPL-2.0
/* Parses register names, and the operands of USDT notes in AT&T syntax. */
#include <linux/ctype.h>
#include <linux/log2.h>
#include <linux/string.h>
#include "x86.h"

/* Two names of the whole register, then those of its low 4, 2 and 1 bytes and its second byte. */
static const char *const reg_names[][6] = {
	{ "ax", "rax", "eax", NULL, "al", "ah" },
	{ "dx", "rdx", "edx", NULL, "dl", "dh" },
	{ "cx", "rcx", "ecx", NULL, "cl", "ch" },
	{ "bx", "rbx", "ebx", NULL, "bl", "bh" },
	{ "si", "rsi", "esi", NULL, "sil" },
	{ "di", "rdi", "edi", NULL, "dil" },
	{ "bp", "rbp", "ebp", NULL, "bpl" },
	{ "sp", "rsp", "esp", NULL, "spl" },
	{ "r8", "r8", "r8d", "r8w", "r8b" },
	{ "r9", "r9", "r9d", "r9w", "r9b" },
	{ "r10", "r10", "r10d", "r10w", "r10b" },
	{ "r11", "r11", "r11d", "r11w", "r11b" },
	{ "r12", "r12", "r12d", "r12w", "r12b" },
	{ "r13", "r13", "r13d", "r13w", "r13b" },
	{ "r14", "r14", "r14d", "r14w", "r14b" },
	{ "r15", "r15", "r15d", "r15w", "r15b" },
	[HPROBE_REG_PC] = { "ip", "rip", "eip" },
	[HPROBE_REG_FLAGS] = { "flags", "rflags", "eflags" },
};

bool x86_parse_register(struct hprobe_subreg *subreg, const char *name, size_t len)
{
	static const struct hprobe_subreg parts[ARRAY_SIZE(reg_names[0])] = {
		{}, {}, { .size = 4 }, { .size = 2 }, { .size = 1 }, { .size = 1, .first_bit = 8 },
	};

	for (size_t reg = 0; reg < ARRAY_SIZE(reg_names); reg++) {
		for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
			const char *known = reg_names[reg][i];

			if (!known || strncmp(known, name, len) || known[len])
				continue;
			*subreg = parts[i];
			subreg->reg = reg;
			return true;
		}
	}
	return false;
}

/* Advance *@pos past @token if that comes next. */
static bool accept_token(const char **pos, const char *token)
{
	bool found = strstarts(*pos, token);

	*pos += found ? strlen(token) : 0;
	return found;
}

/* Advance *@pos past an identifier, and return its length. */
static int skip_identifier(const char **pos)
{
	const char *start = *pos;

	while (isalnum(**pos) || **pos == '_' || **pos == '.')
		++*pos;
	return *pos - start;
}

static bool parse_number(const char **pos, u64 *number)
{
	const char *start = *pos;
	char *end;

	errno = 0;
	*number = strtoull(start, &end, 0);
	*pos = end;
	return end != start && !errno && !isalnum(*end);
}

static bool parse_register_operand(const char **pos, struct hprobe_subreg *subreg)
{
	const char *start = skip_spaces(*pos);

	*pos = start;
	return accept_token(pos, "%") &&
	       x86_parse_register(subreg, start + 1, skip_identifier(pos));
}

/* Parse a sum of numbers and at most one symbol. It may be empty. */
static bool parse_displacement(struct hprobe_usdt_operand *operand, const char **pos,
			       bool *is_got_relative, bool is_32bit)
{
	while (**pos && **pos != '(' && !isspace(**pos)) {
		u64 term;

		accept_token(pos, "+");
		if (isdigit(**pos) || **pos == '-') {
			if (!parse_number(pos, &term))
				return false;
			operand->disp += term;
			continue;
		}
		if (operand->symbol)
			return false;
		operand->symbol = *pos;
		operand->symbol_len = skip_identifier(pos);
		/* In an executable, the linker makes @dtpoff relative to the thread pointer too. */
		operand->is_tls_symbol = accept_token(pos, "@dtpoff") ||
					 accept_token(pos, "@ntpoff") ||
					 (!is_32bit && accept_token(pos, "@tpoff"));
		*is_got_relative = accept_token(pos, "@GOTOFF");
		if (!operand->symbol_len)
			return false;
	}
	return true;
}

/* Parse "BASE,INDEX,SCALE)". A base that only makes a symbol position-independent is dropped. */
static bool parse_address_registers(struct hprobe_usdt_operand *operand, const char **pos,
				    bool is_got_relative)
{
	struct hprobe_subreg base = { .reg = HPROBE_REG_NONE }, index;
	u64 scale = 1;

	if (**pos != ',' && !parse_register_operand(pos, &base))
		return false;
	if (base.reg != HPROBE_REG_PC && !is_got_relative)
		operand->base.reg = base.reg;
	else if (!operand->symbol || operand->is_tls_symbol)
		return false;
	if (accept_token(pos, ",")) {
		if (is_got_relative || !parse_register_operand(pos, &index) ||
		    (accept_token(pos, ",") &&
		     !(parse_number(pos, &scale) && is_power_of_2(scale))))
			return false;
		operand->index = index.reg;
		operand->shift = __builtin_ctzll(scale);
	}
	return accept_token(pos, ")");
}

bool x86_parse_usdt_arg(struct hprobe_usdt_operand *operand, const char *text, bool is_32bit)
{
	bool is_got_relative = false;

	*operand = (struct hprobe_usdt_operand){ .base.reg = HPROBE_REG_NONE,
						 .index = HPROBE_REG_NONE };
	operand->thread_relative = accept_token(&text, is_32bit ? "%gs:" : "%fs:");
	if (*text == '%')
		return parse_register_operand(&text, &operand->base) && *text != ':';
	operand->in_memory = !accept_token(&text, "$");
	return parse_displacement(operand, &text, &is_got_relative, is_32bit) &&
	       (!accept_token(&text, "(") ||
		parse_address_registers(operand, &text, is_got_relative));
}
