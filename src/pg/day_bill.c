/*
 * day_bill.c
 *		An account's bill for one day, worked out a month at a time.
 *
 * A view's condition on the day cannot become a function's arguments. So the views call this
 * for each day that passes the condition, and it keeps the month's other days for the next calls.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/date.h"
#include "utils/datetime.h"

#include "ledger/id_map.h"
#include "ledger/scan.h"

typedef struct MonthBill
{
	bool read;
	ArrayType *days[31]; /* NULL for a day without lines */
} MonthBill;

static void
take_day(const TupleTableSlot *row, void *state)
{
	MonthBill *month = state;

	if ((uint32) int32_at(row, 0) < lengthof(month->days))
		month->days[int32_at(row, 0)] = DatumGetArrayTypePCopy(row->tts_values[1]);
}

/* day_bill(account_id, day) */
PG_FUNCTION_INFO_V1(day_bill);
Datum
day_bill(PG_FUNCTION_ARGS)
{
	DateADT day = PG_GETARG_DATEADT(1);
	MemoryContext caller;
	int year, month, day_of_month;
	DateADT first;
	MonthBill *bill;

	if (DATE_NOT_FINITE(day))
		PG_RETURN_NULL();
	j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
	first = day - (day_of_month - 1);

	caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	if (!fcinfo->flinfo->fn_extra)
		fcinfo->flinfo->fn_extra = id_map_new(16);
	bill = id_map_enter(fcinfo->flinfo->fn_extra,
						(uint64) PG_GETARG_UINT32(0) << 32 | (uint32) first, sizeof(MonthBill));
	if (!bill->read)
		scan_rows("SELECT * FROM snowcost_internal.month_bill($1, $2)",
				  (Argument[]){{INT4OID, PG_GETARG_DATUM(0)}, {DATEOID, DateADTGetDatum(first)}}, 2,
				  take_day, bill);
	bill->read = true;
	MemoryContextSwitchTo(caller);

	if (!bill->days[day - first])
		PG_RETURN_NULL();
	PG_RETURN_ARRAYTYPE_P(bill->days[day - first]);
}
