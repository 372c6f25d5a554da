/*
 * values.c
 *		Reads one field as its column's type.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/jsonapi.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"

#include "load/values.h"
#include "pg/compat.h"

/* Some clients cannot tell an empty text from NULL, so no file's are told apart. */
bool
is_null_text(const char *text)
{
	switch (text[0])
	{
		case '\0':
			return true;
		case '\\':
			return strcmp(text, "\\N") == 0 || strcmp(text, "\\\\N") == 0;
		case 'N':
		case 'n':
			return strcmp(text, "NULL") == 0 || strcmp(text, "null") == 0;
		default:
			return false;
	}
}

/* Python's and spreadsheets' words for a missing value, which in a text could be meant. */
static bool
is_missing_value(const char *text)
{
	static const char *const words[] = {"null", "none", "nan", "nat", "na", "n/a", "#n/a", "<na>"};

	for (size_t i = 0; i < lengthof(words); i++)
		if (pg_strcasecmp(text, words[i]) == 0)
			return true;
	return false;
}

char *
trim_spaces(char *text)
{
	char *end;

	while (*text == ' ' || *text == '\t')
		text++;
	end = text + strlen(text);
	while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
		*--end = '\0';
	return text;
}

static bool
read_boolean(const char *text)
{
	bool value;

	if (!parse_bool(text, &value))
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("\"%s\" is not a boolean", shortened(text)),
				errhint("Write true or false, yes or no, 1 or 0."));
	return value;
}

/* Bind values are users' data and price nothing, so they never stop a load. */
static bool
read_json(Spelling *spelling, const Column *column, char *text, Datum *value)
{
	if (strcmp(column->name, "bind_values") == 0 &&
		(strstr(text, "\\u0000") ||
		 pg_parse_json(make_json_lexer(text, strlen(text), GetDatabaseEncoding(), true),
					   &(JsonSemAction){0}) != JSON_SUCCESS))
	{
		spelling->repairs |= 1 << REPAIR_BROKEN_JSON;
		return false;
	}
	*value = DirectFunctionCall1(jsonb_in, CStringGetDatum(text));
	return true;
}

/* In the short form that a row stores, which saves converting it there. */
static Datum
make_text(const char *text)
{
	size_t length = strlen(text);
	char *value;

	if (length + VARHDRSZ_SHORT > VARATT_SHORT_MAX)
		return PointerGetDatum(cstring_to_text_with_len(text, length));
	value = palloc(length + VARHDRSZ_SHORT);
	SET_VARSIZE_SHORT(value, length + VARHDRSZ_SHORT);
	memcpy(value + VARHDRSZ_SHORT, text, length); /* NOLINT(bugprone-not-null-terminated-result) */
	return PointerGetDatum(value);
}

/* A name that is safe in any message: validly encoded, and with nothing that a terminal obeys. */
char *
printable(const char *text)
{
	char *copy = pstrdup(text);
	bool is_valid = pg_verifymbstr(copy, strlen(copy), true);
	bool is_utf8 = GetDatabaseEncoding() == PG_UTF8;

	for (unsigned char *at = (unsigned char *) copy; *at; at++)
		if (*at < ' ' || *at == 0x7F || (IS_HIGHBIT_SET(*at) && !is_valid))
			*at = '?';
		else if (is_utf8 && at[0] == 0xC2 && at[1] < 0xA0) /* U+0080 to U+009F */
			at[0] = at[1] = '?';
	return copy;
}

/* As a message quotes a value. */
const char *
shortened(const char *text)
{
	int length = pg_mbcliplen(text, strlen(text), 60);

	return printable(text[length] ? psprintf("%.*s...", length, text) : text);
}

/* An accountant's (1.5) and a typesetter's U+2212, as a plain minus sign. */
static char *
with_plain_minus(char *text)
{
	int length = strlen(text);

	if (text[0] == '(' && text[length - 1] == ')')
		return psprintf("-%.*s", length - 2, text + 1);
	return strncmp(text, "\xe2\x88\x92", 3) == 0 ? psprintf("-%s", text + 3) : text;
}

/* Undoes what a spreadsheet or pandas does to a text of digits: 100001.0, 100,001, 100 001. */
static void
restore_digits(char *text)
{
	char *mark = strrchr(text, '.');
	char *end = text;

	if (text[strspn(text, "0123456789.,' \xc2\xa0\xe2\x80\xaf")] != '\0')
		return;
	if (mark && strcmp(mark, ".0") == 0)
		*mark = '\0';
	for (const char *at = text; *at; at++)
		if (*at >= '0' && *at <= '9')
			*end++ = *at;
	if (end > text)
		*end = '\0';
}

bool
read_value(Spelling *spelling, const Column *column, char *text, Datum *value)
{
	int64 integer;

	if (!column->is_free_text || text[strspn(text, " ")] == '\0')
		text = trim_spaces(text);
	if (is_null_text(text))
		return false;
	if (column->type == TEXTOID)
	{
		if (column->is_serial_number)
			restore_digits(text);
		*value = make_text(text);
		return true;
	}
	if (text[0] < '0' || text[0] > '9')
	{
		if (is_missing_value(text))
			return false;
		if (column->type == NUMERICOID)
			text = with_plain_minus(text);
	}
	if (column->is_nonnegative && text[0] == '-' && read_float(spelling, text) < 0)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("%s is negative: %s", column->name, shortened(text)));

	switch (column->type)
	{
		case INT4OID:
		case INT8OID:
			if (!read_integer(spelling, column, text, &integer))
				return false;
			*value = Int64GetDatum(integer); /* the same Datum as an integer's, if in its range */
			return true;
		case FLOAT8OID:
			*value = Float8GetDatum(read_float(spelling, text));
			return true;
		case NUMERICOID:
			*value = read_numeric(spelling, text);
			return true;
		case BOOLOID:
			*value = BoolGetDatum(read_boolean(text));
			return true;
		case TIMESTAMPTZOID:
			if (!read_time(spelling, text, &integer))
				return false;
			*value = TimestampTzGetDatum(integer);
			return true;
		case DATEOID:
			*value = DateADTGetDatum(read_date(spelling, text));
			return true;
		case JSONBOID:
			return read_json(spelling, column, text, value);
		default:
			elog(ERROR, "column \"%s\" has a type that the loader does not read", column->name);
	}
}
