/*
 * fuzz_values.c
 *		Any field is read as a number or a time, or refused. What the C library reads too must
 *		come out the same.
 *
 * The server's own date parser is not here: it refuses everything.
 *
 * Sources: src/load/numbers.c src/load/times.c
 */
#include "postgres.h"

#include <math.h>
#include <setjmp.h>
#include <time.h>

#include "utils/datetime.h"

#include "backend.h"
#include "load/values.h"

static jmp_buf refusal;

const int day_tab[2][13] = {{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31},
							{31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}};

bool
errstart_cold(int level, const char *domain)
{
	longjmp(refusal, 1);
}

int
ParseDateTime(const char *text, char *buffer, size_t size, char **fields, int *types, int most,
			  int *count)
{
	return DTERR_BAD_FORMAT;
}

static int64
unix_seconds(int year, int month, int day)
{
	return timegm(&(struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day});
}

int
date2j(int year, int month, int day)
{
	return unix_seconds(year, month, day) / SECS_PER_DAY + UNIX_EPOCH_JDATE;
}

static void
check_number(const char *text, char decimal_mark)
{
	Spelling spelling = {.decimal_mark = decimal_mark};
	double value = read_float(&spelling, text);
	char *end;
	double expected = strtod(text, &end);

	REQUIRE(isfinite(value));
	REQUIRE(decimal_mark != '.' || *end != '\0' || value == expected);
}

static void
check_time(const char *text, char date_order)
{
	Spelling spelling = {.date_order = date_order};
	TimestampTz time;
	TimestampTz again;
	struct tm parts = {0};
	const char *end;
	int64 offset;

	if (!read_time(&spelling, text, &time))
		return;
	/* The second reading has the date remembered. */
	REQUIRE(read_time(&spelling, text, &again) && again == time);
	end = strptime(text, "%Y-%m-%d %H:%M:%S %z", &parts);
	offset = parts.tm_gmtoff;
	if (end != NULL && *end == '\0')
		REQUIRE(time == (timegm(&parts) - offset - unix_seconds(2000, 1, 1)) * USECS_PER_SEC);
}

static void
unless_refused(void (*check)(const char *, char), const char *text, char option)
{
	if (setjmp(refusal) == 0)
		check(text, option);
}

int
LLVMFuzzerTestOneInput(const uint8 *bytes, size_t size)
{
	const char *text = pnstrdup((const char *) bytes, strnlen((const char *) bytes, size));

	unless_refused(check_number, text, '\0');
	unless_refused(check_number, text, '.');
	unless_refused(check_number, text, ',');
	unless_refused(check_time, text, '\0');
	unless_refused(check_time, text, 'D');
	free_everything();
	return 0;
}
