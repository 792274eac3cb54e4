// SPDX-License-Identifier: GPL-2.0
/* Compiles fields and filter tests to the instructions of ops.h. */
#include <errno.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include "util/hidden-probe/core/error.h"
#include "codegen.h"
#include "fields.h"
#include "util/hidden-probe/parse/filter.h"

struct generator {
	struct hprobe_bytecode *code;
	const struct hprobe_codegen_input *source;
	size_t location;
	size_t start;		 /* of the program in @code */
	struct hprobe_op branch; /* the targets of the current test, as indexes of tests */
	bool uses_duration;
	int error;
};

/* The fields that a filter may use besides the event's own. */
static const struct builtin_field {
	const char *name;
	enum hprobe_style style;
	u8 size;
	enum hprobe_opcode code;
} builtin_fields[] = {
	{ "common_pid", HPROBE_STYLE_SIGNED, 4, HPROBE_OP_PID },
	{ "cpu", HPROBE_STYLE_SIGNED, 4, HPROBE_OP_CPU },
	{ "CPU", HPROBE_STYLE_SIGNED, 4, HPROBE_OP_CPU },
	{ "common_cpu", HPROBE_STYLE_SIGNED, 4, HPROBE_OP_CPU },
	{ "comm", HPROBE_STYLE_STRING, 4, HPROBE_OP_COMM },
	{ "COMM", HPROBE_STYLE_STRING, 4, HPROBE_OP_COMM },
	{ "common_comm", HPROBE_STYLE_STRING, 4, HPROBE_OP_COMM },
	{ "duration", HPROBE_STYLE_UNSIGNED, 8, HPROBE_OP_DURATION },
	{ "$duration", HPROBE_STYLE_UNSIGNED, 8, HPROBE_OP_DURATION },
};

static void emit_op(struct generator *gen, enum hprobe_opcode code, u8 arg, u64 imm)
{
	struct hprobe_op op = {};

	if (code >= HPROBE_OP_EQUAL || code == HPROBE_OP_JUMP)
		op = gen->branch;
	op.code = code;
	op.arg = arg;
	op.imm = imm;
	gen->uses_duration |= code == HPROBE_OP_DURATION;
	gen->error = gen->error ?: hprobe_array__add(gen->code, op);
}

static void emit_jump(struct generator *gen, u16 target)
{
	gen->branch = (struct hprobe_op){ .yes = target };
	emit_op(gen, HPROBE_OP_JUMP, 0, 0);
}

/* Emit the instructions of @fetch from index @start up to @end. */
static void emit_range(struct generator *gen, const struct hprobe_fetch *fetch, unsigned int start,
		       unsigned int end)
{
	if (start == end)
		emit_op(gen, HPROBE_OP_UNAVAILABLE, 0, 0);
	for (unsigned int i = start; i < end; i++)
		emit_op(gen, fetch->ops[i].code, fetch->ops[i].arg, fetch->ops[i].imm);
}

static void emit_fetch(struct generator *gen, const struct hprobe_fetch *fetch)
{
	emit_range(gen, fetch, hprobe_fetch__find_saved(fetch), fetch->nr);
}

/* Emit the length of @value, if it has one, and then its address. */
static void emit_extent(struct generator *gen, const struct hprobe_value *value)
{
	if (value->length.nr) {
		emit_fetch(gen, &value->length);
		emit_op(gen, HPROBE_OP_LENGTH, value->style == HPROBE_STYLE_BUFFER, 0);
	}
	emit_fetch(gen, &value->fetch);
}

static void emit_bytes(struct generator *gen, const struct hprobe_value *value, u64 limit)
{
	const struct hprobe_op *length = value->length.ops;

	if (value->length.nr == 1 && length->code == HPROBE_OP_CONST)
		limit = min_t(u64, limit, length->imm);
	emit_extent(gen, value);
	emit_op(gen, HPROBE_OP_BYTES, 0, limit);
}

static void emit_string(struct generator *gen, const struct hprobe_value *value, u64 limit)
{
	if (value->is_comm) {
		emit_op(gen, HPROBE_OP_COMM, 0, HPROBE_COMM_SIZE);
		return;
	}
	emit_extent(gen, value);
	emit_op(gen, HPROBE_OP_STRING, 0, limit);
}

static void emit_byte(struct generator *gen, u8 byte)
{
	struct hprobe_op *last;

	if (gen->error)
		return;
	last = &gen->code->entries[gen->code->nr - 1];
	if (last->code == HPROBE_OP_LITERAL && last->arg < sizeof(last->imm))
		last->imm |= (u64)byte << 8 * last->arg++;
	else
		emit_op(gen, HPROBE_OP_LITERAL, 1, byte);
}

static void emit_set(struct generator *gen, const u64 *set, bool inverted)
{
	for (int i = 0; i < HPROBE_SET_OPS; i++) {
		u64 nul = i ? 0 : BIT_ULL(0);

		emit_op(gen, HPROBE_OP_SET, 0, (inverted ? ~set[i] : set[i]) & ~nul);
	}
}

/* Emit the character class at @pos. Returns its end, or NULL if it has no closing bracket. */
static const u8 *emit_class(struct generator *gen, const u8 *pos, const u8 *end)
{
	bool inverted = pos < end && *pos == '!';
	u64 set[HPROBE_SET_OPS] = {};
	const u8 *first = pos + inverted;

	for (pos = first; pos < end && (*pos != ']' || pos == first); pos++) {
		unsigned int byte = *pos;

		if (end - pos > 2 && pos[1] == '-' && pos[2] != ']')
			pos += 2;
		for (; byte <= *pos; byte++)
			set[byte / 64] |= BIT_ULL(byte % 64);
	}
	if (pos >= end)
		return NULL;
	emit_set(gen, set, inverted);
	return pos + 1;
}

static void emit_pattern(struct generator *gen, struct hprobe_span pattern, bool glob)
{
	const u8 *pos = (const u8 *)pattern.start, *end = pos + pattern.len, *next;
	const u64 none[HPROBE_SET_OPS] = {};

	emit_op(gen, HPROBE_OP_MATCH, 0, 0);
	while (pos < end) {
		u8 byte = *pos++;

		next = glob && byte == '[' ? emit_class(gen, pos, end) : NULL;
		if (next)
			pos = next;
		else if (glob && byte == '*')
			emit_op(gen, HPROBE_OP_STAR, 0, 0);
		else if (glob && byte == '?')
			emit_set(gen, none, true);
		else
			emit_byte(gen, glob && byte == '\\' && pos < end ? *pos++ : byte);
	}
	emit_op(gen, HPROBE_OP_END, 0, 0);
}

static int emit_string_test(struct generator *gen, const struct hprobe_test *test,
			    const struct hprobe_value *value)
{
	bool glob = test->relation == HPROBE_FITS_GLOB;
	struct hprobe_span pattern = test->operand;
	u64 limit = min(pattern.len + 1, HPROBE_MAX_STRING);

	if (!glob && test->relation != HPROBE_IS_EQUAL)
		return hprobe_scanner__fail(gen->source->scan, test->sign,
					    "%.*s is a string. Compare it with ==, != or ~.",
					    test->field.len, test->field.start);
	if (!test->quoted)
		return hprobe_scanner__fail(gen->source->scan, pattern,
					    "%.*s is a string. Put this in quotes.",
					    test->field.len, test->field.start);
	/* The kernel takes a leading ! as "does not match". */
	if (glob && pattern.len && *pattern.start == '!') {
		pattern = (struct hprobe_span){ pattern.start + 1, pattern.len - 1 };
		gen->branch.yes = test->no;
		gen->branch.no = test->yes;
	}
	/* Unless a star has more after it, the pattern looks no further than its own length. */
	if (glob && pattern.len && memchr(pattern.start, '*', pattern.len - 1))
		limit = HPROBE_MAX_STRING;
	emit_string(gen, value, limit);
	emit_pattern(gen, pattern, glob);
	return 0;
}

/* Reject a @number that @field cannot hold, since the field's type is then probably wrong. */
static int check_range(const struct hprobe_scanner *scan, const struct hprobe_test *test,
		       const struct hprobe_field *field, u64 number)
{
	bool negative = *test->operand.start == '-' && number;
	bool is_signed = hprobe_style__is_signed(field->style);
	u64 max_value = ~0ULL >> (64 - 8 * field->size + is_signed);

	if (test->relation == HPROBE_HAS_BITS)
		return 0;
	if (!is_signed && (negative || (test->relation == HPROBE_IS_LESS && !number)))
		return hprobe_scanner__fail(scan, test->operand, "%s is unsigned. %s %s",
					    field->name,
					    "Give it a signed type in the event, as in $retval:s32",
					    "for an int or $arg1:s64 for a long.");
	if ((negative ? ~number : number) > max_value)
		return hprobe_scanner__fail(scan, test->operand,
					    "This does not fit %s, which is %c%d.", field->name,
					    is_signed ? 's' : 'u', 8 * field->size);
	return 0;
}

/* Read the operand of @test: a number, a time, or a named constant of @field. */
static int read_operand(struct hprobe_scanner scan, const struct hprobe_test *test,
			const struct hprobe_field *field, u64 *number)
{
	struct hprobe_names names = {};
	int ret;

	if (hprobe_field__find_constant(field, test->operand, number))
		return 0;
	if (hprobe_filter__parse_time(test->operand, number))
		return check_range(&scan, test, field, *number);
	scan.pos = test->operand.start;
	ret = hprobe_scanner__read_number(&scan, number);
	hprobe_array__for_each(&field->enumerators, enumerator)
		hprobe_names__add(&names, enumerator->name);
	if (ret && names.len)
		return hprobe_scanner__fail(&scan, test->operand,
					    "%s takes a number or one of: %s.", field->name,
					    hprobe_names__get_text(&names));
	if (ret && isdigit(*test->operand.start))
		return hprobe_error__append(scan.err, ret,
					    "\nA time has the unit ns, us, ms or s, as in 1.5ms.");
	if (!ret && scan.pos != test->operand.start + test->operand.len)
		return hprobe_scanner__fail(
			&scan, test->operand,
			*scan.pos == '.' ? "Only a time may have a fraction, as in 1.5ms." :
					   "A filter does no arithmetic.");
	return ret ?: check_range(&scan, test, field, *number);
}

static int emit_number_test(struct generator *gen, const struct hprobe_test *test,
			    const struct hprobe_field *field, const struct hprobe_value *value)
{
	static const u8 codes[][2] = {
		[HPROBE_IS_EQUAL] = { HPROBE_OP_EQUAL, HPROBE_OP_EQUAL },
		[HPROBE_IS_LESS] = { HPROBE_OP_BELOW, HPROBE_OP_LESS },
		[HPROBE_IS_GREATER] = { HPROBE_OP_ABOVE, HPROBE_OP_GREATER },
		[HPROBE_HAS_BITS] = { HPROBE_OP_ANY_BIT, HPROBE_OP_ANY_BIT },
	};
	bool is_char = test->quoted && field->style == HPROBE_STYLE_CHAR && test->operand.len == 1;
	struct hprobe_scanner scan = *gen->source->scan;
	u64 number = (u8)*test->operand.start;
	int ret;

	if (test->relation == HPROBE_FITS_GLOB || (test->quoted && !is_char))
		return hprobe_scanner__fail(
			&scan, test->quoted ? test->operand : test->sign,
			"%s is a number. If it points to text, give it the type :string in the event.",
			field->name);
	ret = is_char ? 0 : read_operand(scan, test, field, &number);
	if (ret)
		return ret;
	emit_fetch(gen, &value->fetch);
	emit_op(gen, codes[test->relation][hprobe_style__is_signed(field->style)], 0, number);
	return 0;
}

static int emit_comparison(struct generator *gen, const struct hprobe_test *test,
			   const struct hprobe_field *field, const struct hprobe_value *value)
{
	gen->branch =
		(struct hprobe_op){ .yes = test->yes, .no = test->no, .unknown = test->unknown };
	if (field->style == HPROBE_STYLE_STRING || field->style == HPROBE_STYLE_BUFFER)
		return emit_string_test(gen, test, value);
	if (field->style == HPROBE_STYLE_ARRAY)
		return hprobe_scanner__fail(gen->source->scan, test->field,
					    "%s is an array. Add the element to test as a field.",
					    field->name);
	if (field->style == HPROBE_STYLE_FLOAT)
		return hprobe_scanner__fail(
			gen->source->scan, test->field,
			"%s is floating point, which a filter cannot compare. The type :x gives its bits.",
			field->name);
	return emit_number_test(gen, test, field, value);
}

static int emit_builtin_test(struct generator *gen, const struct hprobe_test *test,
			     const struct builtin_field *builtin)
{
	struct hprobe_field field = { .style = builtin->style, .size = builtin->size };
	struct hprobe_value value = { .is_comm = builtin->code == HPROBE_OP_COMM };

	if (builtin->code == HPROBE_OP_DURATION && !gen->source->fields->on_return)
		return hprobe_scanner__fail(gen->source->scan, test->field,
					    "Only a uretprobe or a kretprobe has a duration.");
	scnprintf(field.name, sizeof(field.name), "%s", builtin->name);
	hprobe_fetch__start(&value.fetch, builtin->code, 0, 0);
	return emit_comparison(gen, test, &field, &value);
}

static int emit_test(struct generator *gen, const struct hprobe_test *test)
{
	const struct hprobe_fields *fields = gen->source->fields;
	int index = hprobe_layout__find(&fields->layout, test->field);
	struct hprobe_names names = {};

	if (index >= 0)
		return emit_comparison(gen, test, &fields->layout.entries[index],
				       &fields->values[index][gen->location]);
	for (size_t i = 0; i < ARRAY_SIZE(builtin_fields); i++) {
		if (hprobe_span__equals(test->field, builtin_fields[i].name))
			return emit_builtin_test(gen, test, &builtin_fields[i]);
	}

	hprobe_array__for_each(&fields->layout, field)
		hprobe_names__add(&names, field->name);
	hprobe_names__add(&names, "common_pid, comm, cpu");
	if (fields->on_return && !hprobe_layout__find_role(&fields->layout, HPROBE_ROLE_DURATION))
		hprobe_names__add(&names, "duration");
	return hprobe_scanner__fail(
		gen->source->scan, test->field, "The event has no such field. It has: %s.\n%s",
		hprobe_names__get_text(&names),
		"Fields follow the event, as in 'uprobe:libc:malloc size=$arg1'.");
}

static void resolve_target(u16 *target, const u16 *starts)
{
	if (*target < HPROBE_REJECT)
		*target = starts[*target];
}

static int emit_filter(struct generator *gen)
{
	const struct hprobe_filter *filter = gen->source->filter;
	size_t first = gen->code->nr;
	u16 starts[HPROBE_MAX_TESTS];

	if (!filter->nr_tests)
		emit_jump(gen, HPROBE_ACCEPT);
	for (unsigned int i = 0; i < filter->nr_tests; i++) {
		int ret;

		starts[i] = gen->code->nr - gen->start;
		ret = emit_test(gen, &filter->tests[i]);
		if (ret)
			return ret;
	}
	for (size_t i = first; i < gen->code->nr; i++) {
		struct hprobe_op *op = &gen->code->entries[i];

		if (op->code < HPROBE_OP_EQUAL)
			continue;
		resolve_target(&op->yes, starts);
		resolve_target(&op->no, starts);
		resolve_target(&op->unknown, starts);
	}
	return gen->error;
}

static void emit_record(struct generator *gen)
{
	const struct hprobe_fields *fields = gen->source->fields;
	const struct hprobe_layout *layout = &fields->layout;
	int limit = (HPROBE_MAX_RECORD - layout->size) / (layout->nr_strings ?: 1);

	emit_op(gen, HPROBE_OP_RECORD, 0, layout->size);
	for (size_t i = 0; i < layout->nr; i++) {
		const struct hprobe_value *value = &fields->values[i][gen->location];
		const struct hprobe_field *field = &layout->entries[i];

		if (field->style == HPROBE_STYLE_STRING) {
			emit_string(gen, value, min(limit, HPROBE_MAX_STRING));
			emit_op(gen, HPROBE_OP_STORE_STRING, field->size, field->offset);
		} else if (hprobe_style__is_dynamic(field->style)) {
			emit_bytes(gen, value, min(limit, HPROBE_MAX_BYTES));
			emit_op(gen, HPROBE_OP_STORE_BYTES, field->size, field->offset);
		} else {
			emit_fetch(gen, &value->fetch);
			emit_op(gen, HPROBE_OP_STORE, field->size, field->offset);
		}
	}
}

/* Emit the start of @fetch, if it computes the word at @slot. */
static bool try_emit_saved_word(struct generator *gen, const struct hprobe_fetch *fetch, u16 slot)
{
	unsigned int index = hprobe_fetch__find_saved(fetch);

	if (!index || fetch->ops[index].imm != slot)
		return false;
	emit_range(gen, fetch, 0, index);
	return true;
}

static void emit_saved_word(struct generator *gen, u16 slot)
{
	const struct hprobe_fields *fields = gen->source->fields;

	for (size_t i = 0; i < fields->layout.nr; i++) {
		const struct hprobe_value *value = &fields->values[i][gen->location];

		if (try_emit_saved_word(gen, &value->fetch, slot) ||
		    try_emit_saved_word(gen, &value->length, slot))
			return;
	}
	emit_op(gen, HPROBE_OP_UNAVAILABLE, 0, 0);
}

static void emit_save_part(struct generator *gen)
{
	u16 size = gen->source->fields->entry_size, slot = sizeof(struct hprobe_entry_values);

	if (gen->error || (size == slot && !gen->uses_duration))
		return;
	gen->code->entries[gen->start].no = gen->code->nr - gen->start;
	emit_op(gen, HPROBE_OP_RECORD, true, size);
	for (; slot < size; slot += HPROBE_SAVED_SLOT_SIZE) {
		emit_saved_word(gen, slot);
		emit_op(gen, HPROBE_OP_STORE, sizeof(u64), slot);
	}
	emit_jump(gen, HPROBE_ACCEPT);
}

/* The limits of the grammars keep every jump target below HPROBE_REJECT. */
#define MAX_PATTERN_OPS (HPROBE_MAX_FILTER_LEN * HPROBE_SET_OPS)
#define MAX_VALUE_OPS ((HPROBE_MAX_TESTS + 2 * HPROBE_MAX_ARGS) * (2 * HPROBE_MAX_FETCH_OPS + 8))
static_assert(MAX_PATTERN_OPS + MAX_VALUE_OPS < HPROBE_REJECT, "programs may grow too long");

int hprobe_bytecode__generate(struct hprobe_bytecode *code,
			      const struct hprobe_codegen_input *source, size_t location)
{
	struct generator gen = {
		.code = code, .source = source, .location = location, .start = code->nr
	};
	int ret;

	emit_jump(&gen, 0);
	ret = emit_filter(&gen);
	if (ret)
		return ret;

	code->entries[gen.start].yes = code->nr - gen.start;
	if (source->fills_record)
		emit_record(&gen);
	emit_jump(&gen, HPROBE_ACCEPT);
	emit_save_part(&gen);
	return gen.error;
}
