/*
 * round_float.c
 *		value::numeric and round(value::numeric, digits), without the cast's detour through text.
 */
#include "postgres.h"

#include <math.h>

#include "fmgr.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "pg/compat.h"
#include "pg/round_float.h"

/* All that a double holds exactly. */
static const double scales[] = {1,	  1e1,	1e2,  1e3,	1e4,  1e5,	1e6,  1e7,
								1e8,  1e9,	1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
								1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* numeric's short header, as stored on disk. */
#define SHORT_FORM 0x8000
#define SHORT_FORM_NEGATIVE 0x2000
#define SHORT_FORM_SCALE_SHIFT 7
#define SHORT_FORM_WEIGHT_MASK 0x007F

/* whole / 10^digits, for under 10^15 and up to 22. The server's functions take ten times as long.
 */
static Datum
decimal_as_numeric(int64 whole, int digits)
{
	int fraction_words = (digits + 3) / 4;
	uint64 rest =
		(uint64) (whole < 0 ? -whole : whole) * (uint64) scales[4 * fraction_words - digits];
	uint16 reversed[5];
	int count = 0;
	int zeros = 0;
	struct varlena *result = palloc(VARHDRSZ + sizeof(uint16) + sizeof(reversed));
	uint16 *word = (uint16 *) result->vl_dat;

	for (; rest > 0; rest /= 10000)
		reversed[count++] = rest % 10000;
	while (zeros < count && reversed[zeros] == 0)
		zeros++;
	*word++ = SHORT_FORM | (whole < 0 ? SHORT_FORM_NEGATIVE : 0) |
			  digits << SHORT_FORM_SCALE_SHIFT |
			  (count > 0 ? (count - 1 - fraction_words) & SHORT_FORM_WEIGHT_MASK : 0);
	while (count > zeros)
		*word++ = reversed[--count];
	SET_VARSIZE(result, (char *) word - (char *) result);
	return PointerGetDatum(result);
}

PG_FUNCTION_INFO_V1(float_as_numeric);
Datum
float_as_numeric(PG_FUNCTION_ARGS)
{
	double value = PG_GETARG_FLOAT8(0);
	int digits = 0;
	double scaled;
	int64 whole;

	if (value == 0)
		PG_RETURN_NUMERIC(int64_to_numeric(0));
	while (digits + 1 < (int) lengthof(scales) && value * scales[digits] < 1e14)
		digits++;
	scaled = value * scales[digits];

	/* The cast keeps 15 digits. A half may have come from rounding the product. */
	if (!(scaled > 1e14 && scaled < 1e15) || scaled - floor(scaled) == 0.5)
		return DirectFunctionCall1(float8_numeric, PG_GETARG_DATUM(0));
	for (whole = (int64) rint(scaled); digits > 0 && whole % 10 == 0; digits--)
		whole /= 10;
	return decimal_as_numeric(whole, digits);
}

Datum
rounded_numeric(double value, int digits)
{
	if (digits >= 0 && digits < (int) lengthof(scales))
	{
		double scaled = round(value * scales[digits]);

		/* The cast keeps 15 digits. */
		if (fabs(scaled) < 1e15)
			return decimal_as_numeric((int64) scaled, digits);
	}
	return DirectFunctionCall2(numeric_round,
							   DirectFunctionCall1(float8_numeric, Float8GetDatum(value)),
							   Int32GetDatum(digits));
}

PG_FUNCTION_INFO_V1(round_float);
Datum
round_float(PG_FUNCTION_ARGS)
{
	return rounded_numeric(PG_GETARG_FLOAT8(0), PG_GETARG_INT32(1));
}
