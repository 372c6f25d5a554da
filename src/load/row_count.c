/*
 * row_count.c
 *		Holds an export to the number of rows that its EXPORT_ROWS column states.
 */
#include "postgres.h"

#include "load/row_count.h"

void
state_row_count(RowCount *count, Spelling *spelling, char *field)
{
	static const Column column = {.name = "export_rows", .type = INT8OID};
	Datum value;
	int64 stated;

	if (field == NULL || !read_value(spelling, &column, field, &value))
		return;
	stated = DatumGetInt64(value);
	if (count->stated != 0 && stated != count->stated)
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("rows of two exports are mixed"),
			errdetail("EXPORT_ROWS is " INT64_FORMAT " here, and " INT64_FORMAT
					  " in the " INT64_FORMAT " rows before.",
					  stated, count->stated, count->read),
			lacks_rows(count)
				? errhint(
					  "The export before this one is incomplete. Download it again, or remove it.")
				: errhint("Give each export a file of its own, or each unload a folder."));
	count->stated = stated;
}

/* More is no fault: a retried unload can write a row twice, and it counts once. */
void
check_row_count(const RowCount *count)
{
	if (lacks_rows(count))
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("export has only " INT64_FORMAT " of its " INT64_FORMAT " rows", count->read,
				   count->stated),
			errdetail("A part is missing, or a file was cut short."),
			errhint(
				"Download it again, and load all its parts in one call. If rows were removed on "
				"purpose, remove the column EXPORT_ROWS too."));
}
