/*
 * numbers.c
 *		Numbers as Snowflake, Python and spreadsheets write them.
 *
 * "1,234" has two readings. A file is taken to use the decimal mark that its delimiter suggests,
 * and is refused if another of its numbers contradicts that, or if the mark stays in real doubt.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/float.h"

#include "load/values.h"

#define MAX_NUMBER_LENGTH 100
#define MAX_MAGNITUDE 38 /* digits before the mark, as in Snowflake */
#define EXACT_FLOAT_DIGITS 15
#define DIGITS "0123456789"

/* The value is digits x 10^exponent. */
typedef struct Decimal
{
	bool is_negative;
	bool is_scientific;
	bool has_fraction;
	int exponent;
	int ndigits;
	char digits[MAX_NUMBER_LENGTH + 1]; /* without leading zeros */
} Decimal;

static void
report_not_a_number(const char *text)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("\"%s\" is not a number", shortened(text)),
			errhint("Export it without units or formatting."));
}

static void
report_out_of_range(const char *text)
{
	ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("number %s is out of range", shortened(text)));
}

static void
report_doubtful_mark(const char *text)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("cannot tell whether \"%s\" has a decimal mark or a thousands separator",
				   shortened(text)),
			errhint("Pass decimal_mark => '.' or decimal_mark => ','."));
}

/* A number has shown which mark is the decimal one. */
static void
learn_mark(Spelling *spelling, char mark, const char *text)
{
	if (spelling->decimal_mark && spelling->decimal_mark != mark)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("number \"%s\" does not fit the decimal mark \"%c\" of this file",
					   shortened(text), spelling->decimal_mark),
				errhint("Write all of its numbers in one way."));
	if (spelling->assumed_mark && spelling->assumed_mark != mark)
		report_doubtful_mark(spelling->assumed_in);
	spelling->decimal_mark = mark;
}

void
check_decimal_mark(const Spelling *spelling)
{
	if (spelling->needs_evidence && !spelling->decimal_mark)
		report_doubtful_mark(spelling->assumed_in);
}

/* The decimal mark for a number whose digits and separators are the first "length" bytes. */
static char
find_mark(Spelling *spelling, const char *text, int length, bool is_integer)
{
	int first = strspn(text, DIGITS);
	int last = length - 1;
	char separator;
	char other;

	while (last >= 0 && text[last] != '.' && text[last] != ',')
		last--;
	if (last < 0)
		return '.';
	separator = text[last];
	other = separator == '.' ? ',' : '.';

	if (first < last)
		learn_mark(spelling, text[first] == separator ? other : separator, text);
	else if (length - last != 4 || first == 0 || first > 3 || text[0] == '0' ||
			 text[length] != '\0')
		learn_mark(spelling, separator, text);
	else if (is_integer && strcmp(text + last + 1, "000") != 0)
		learn_mark(spelling, other, text);
	else if (!spelling->decimal_mark)
	{
		spelling->assumed_mark = spelling->usual_mark	  ? spelling->usual_mark
								 : spelling->assumed_mark ? spelling->assumed_mark
														  : separator;
		spelling->needs_evidence |= separator != spelling->usual_mark;
		strlcpy(spelling->assumed_in, text, sizeof(spelling->assumed_in));
		return spelling->assumed_mark;
	}
	return spelling->decimal_mark;
}

/* Spreadsheets group digits with no-break spaces, which these are in UTF-8. */
static const char *
with_plain_spaces(const char *text)
{
	char *copy = palloc(strlen(text) + 1);
	char *end = copy;

	while (*text)
	{
		int width = strncmp(text, "\xc2\xa0", 2) == 0		? 2
					: strncmp(text, "\xe2\x80\xaf", 3) == 0 ? 3
															: 1;

		*end++ = width > 1 ? ' ' : *text;
		text += width;
	}
	*end = '\0';
	return copy;
}

static void
parse_decimal(Spelling *spelling, const char *text, bool is_integer, Decimal *number)
{
	const char *at = text + (*text == '-' || *text == '+');
	const char *end = at + strspn(at, DIGITS ".,' ");
	int group = 0; /* digits since the last separator */
	bool is_grouped = false;
	char mark;

	if (IS_HIGHBIT_SET(*end))
	{
		at = with_plain_spaces(at);
		end = at + strspn(at, DIGITS ".,' ");
	}
	if (end - at > MAX_NUMBER_LENGTH || strcspn(at, DIGITS) >= (size_t) (end - at) ||
		(*end != '\0' && *end != 'e' && *end != 'E'))
		report_not_a_number(text);
	*number = (Decimal){.is_negative = *text == '-', .is_scientific = *end != '\0'};
	mark = find_mark(spelling, at, end - at, is_integer);

	for (; at <= end; at++)
	{
		if (at < end && *at >= '0' && *at <= '9')
		{
			if (*at != '0' || number->ndigits > 0)
				number->digits[number->ndigits++] = *at;
			number->exponent -= number->has_fraction;
			group++;
		}
		else if (number->has_fraction ? at < end
				 : is_grouped		  ? group != 3
									  : at < end && *at != mark && (group < 1 || group > 3))
			report_not_a_number(text);
		else if (at < end)
		{
			number->has_fraction = *at == mark;
			is_grouped = true;
			group = 0;
		}
	}

	if (number->is_scientific)
	{
		const char *digits = end + 1 + (end[1] == '-' || end[1] == '+');
		size_t count = strspn(digits, DIGITS);

		if (count < 1 || count > 3 || digits[count] != '\0')
			report_not_a_number(text);
		number->exponent += strtol(end + 1, NULL, 10);
	}
	if (number->ndigits > 0 && number->ndigits + number->exponent > MAX_MAGNITUDE)
		report_out_of_range(text);
}

/* As the server's input functions read it. */
static char *
decimal_text(const Decimal *number)
{
	if (number->ndigits == 0)
		return "0";
	return psprintf("%s%se%d", number->is_negative ? "-" : "", number->digits, number->exponent);
}

static bool
read_unusual_integer(Spelling *spelling, const Column *column, const char *text, int64 *value)
{
	Decimal number;
	int whole_digits;
	bool is_rounded;

	parse_decimal(spelling, text, true, &number);
	whole_digits = number.ndigits == 0 ? 0 : number.ndigits + number.exponent;
	if (number.ndigits > 0 && number.exponent < 0 &&
		(whole_digits <= 0 ||
		 strspn(number.digits + whole_digits, "0") != (size_t) -number.exponent))
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("\"%s\" is not a whole number", shortened(text)));

	/* A spreadsheet has dropped digits, or the number has been through a float. */
	is_rounded =
		(number.ndigits > 0 && number.exponent > 0) ||
		((number.has_fraction || number.is_scientific) && whole_digits > EXACT_FLOAT_DIGITS);
	if (is_rounded && column->is_id)
	{
		if (column->is_key)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("id \"%s\" has lost digits", shortened(text)),
				errhint("Load the export as Snowflake wrote it, not as a spreadsheet saved it."));
		spelling->repairs |= 1 << REPAIR_ROUNDED_ID;
		return false;
	}
	if (is_rounded)
		spelling->repairs |= 1 << REPAIR_ROUNDED_NUMBER;
	*value = DatumGetInt64(DirectFunctionCall1(
		numeric_int8,
		DirectFunctionCall3(numeric_in, CStringGetDatum(decimal_text(&number)), 0, -1)));
	return true;
}

bool
read_integer(Spelling *spelling, const Column *column, const char *text, int64 *value)
{
	if (!read_plain_integer(text, value) && !read_unusual_integer(spelling, column, text, value))
		return false;
	if (column->type == INT4OID && *value != (int32) *value)
		report_out_of_range(text);
	return true;
}

double
read_float(Spelling *spelling, const char *text)
{
	static const double powers[] = {1e0,  1e1,	1e2,  1e3,	1e4,  1e5,	1e6,  1e7,
									1e8,  1e9,	1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
									1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
	Decimal number;
	double value = 0;

	if (text[0] == '0' && text[1] == '\0')
		return 0;
	parse_decimal(spelling, text, false, &number);
	if (number.ndigits == 0)
		return 0;
	if (number.ndigits > EXACT_FLOAT_DIGITS || number.exponent > 0 ||
		-number.exponent >= (int) lengthof(powers))
		return strtod(decimal_text(&number), NULL);

	/* Both sides of the division are exact, so it rounds as strtod does. */
	for (int i = 0; i < number.ndigits; i++)
		value = value * 10 + (number.digits[i] - '0');
	return (number.is_negative ? -value : value) / powers[-number.exponent];
}

/* Without trailing zeros, so that every spelling of a value is stored alike. */
Datum
read_numeric(Spelling *spelling, const char *text)
{
	Decimal number;

	parse_decimal(spelling, text, false, &number);
	return DirectFunctionCall1(
		numeric_trim_scale,
		DirectFunctionCall3(numeric_in, CStringGetDatum(decimal_text(&number)), 0, -1));
}
