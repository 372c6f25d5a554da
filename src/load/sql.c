/*
 * sql.c
 *		The loader's statements, run inside its SPI connection.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "load/sql.h"

#define MAX_PARAMETERS 16

void
run_statement(const char **statement_and_parameters, int nparameters)
{
	MemoryContext caller = CurrentMemoryContext;
	Oid types[MAX_PARAMETERS];
	Datum values[MAX_PARAMETERS];
	char nulls[MAX_PARAMETERS] = {0};

	Assert(nparameters <= MAX_PARAMETERS);
	for (int i = 0; i < nparameters; i++)
	{
		const char *parameter = statement_and_parameters[i + 1];

		types[i] = TEXTOID;
		values[i] = parameter ? CStringGetTextDatum(parameter) : 0;
		nulls[i] = parameter ? ' ' : 'n';
	}
	SPI_freetuptable(SPI_tuptable);
	if (SPI_execute_with_args(statement_and_parameters[0], nparameters, types, values, nulls, false,
							  0) < 0)
		elog(ERROR, "could not run \"%s\"", statement_and_parameters[0]);
	MemoryContextSwitchTo(caller);
}

/* Columns count from 1. */
char *
result_text(uint64 row, int column)
{
	return SPI_getvalue(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, column);
}

char *
integer_text(int64 value)
{
	return psprintf(INT64_FORMAT, value);
}

char *
time_text(int64 time)
{
	return pstrdup(timestamptz_to_str(time));
}
